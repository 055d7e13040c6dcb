#pragma once

#include "select/playhead.hpp"
#include "select/tree.hpp"

// Views send these requests to the scheduler.

namespace stipple::inline select {

/// A part is the unit that is loaded and evicted.
struct Part {
    enum class Kind : std::uint8_t {
        /// A chunk of a paged file comes in steps, each of which adds to the last. Other kinds have one step.
        chunk,
        content,
        linkedAsset,
        nodePage,
    };

    PartId id = kNoPart;

    /// `page` and `index` name the node that the part belongs to, unless it is a chunk.
    NodePage* page = nullptr;
    std::uint32_t index = 0;

    Kind kind = Kind::chunk;

    const Node& node() const { return page->nodes[index]; }

    bool operator==(const Part&) const = default;
};

inline Part contentOf(NodePage& page, std::uint32_t index) {
    const Node& node = page.nodes[index];
    return {node.content, &page, index, node.isLinked ? Part::Kind::linkedAsset : Part::Kind::content};
}

/// A Need says why a view wants a part, from the weakest reason to the strongest.
enum class Need : std::uint8_t {
    /// The view still draws the part, in a fade or for want of something better. It is kept but never
    /// fetched.
    shown,
    /// The part belongs to a clip, and a coming moment will need it.
    ahead,
    /// The part is a coarser level of the same region, and is fetched only if the next has no room or has
    /// failed.
    standIn,
    /// The part is an ancestor of the cut or a sibling out of view, which a move of the camera would need at
    /// once.
    nearby,
    drawn,
};

struct Request {
    Part part;
    std::uint8_t steps = 1;
    Need need = Need::drawn;

    /// Whether its region shows nothing without the part's first step.
    bool isCoarsest = false;

    /// The part stands for 2 to this power pixels.
    float log2Pixels = 0;

    /// This stand-in is not needed if the requested part has room.
    PartId replaces = kNoPart;

    Showing showing;

    bool operator==(const Request&) const = default;
};

/// A LookAhead lists what the moments to come will need of one clip.
struct LookAhead {
    std::vector<Request> requests;

    /// These keep the requested nodes alive.
    std::vector<std::shared_ptr<NodePage>> pages;
};

/// A ViewRay says where a view stands and looks, in an asset's frame.
struct ViewRay {
    glm::vec3 eye{0};
    glm::vec3 forward{0, 0, 1};
};

} // namespace stipple::inline select
