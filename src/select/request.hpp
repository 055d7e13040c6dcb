#pragma once

#include "select/playhead.hpp"
#include "select/tree.hpp"

// What views ask of the scheduler.

namespace stipple::inline select {

/// What is loaded and evicted as one.
struct Part {
    enum class Kind : std::uint8_t {
        /// A chunk of a paged file. It comes in steps, each of which adds to the last. All others have one.
        chunk,
        content,
        linkedAsset,
        nodePage,
    };

    PartId id = kNoPart;

    /// The node that it belongs to, unless it is a chunk.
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

/// Why a view wants a part, from the weakest reason to the strongest.
enum class Need : std::uint8_t {
    /// The view still draws it, in a fade or for want of something better. It is kept but never fetched.
    shown,
    /// It is of a clip, and a moment that is to come will need it.
    ahead,
    /// It is a coarser level of the same region, and is fetched only if the next has no room or has failed.
    standIn,
    /// It is an ancestor of the cut or a sibling out of view, which a move of the camera would need at once.
    nearby,
    drawn,
};

struct Request {
    Part part;
    std::uint8_t steps = 1;
    Need need = Need::drawn;

    /// Whether its region shows nothing without the part's first step.
    bool isCoarsest = false;

    /// log2 of the pixels that the part stands for.
    float log2Pixels = 0;

    /// The stand-in that is not needed if this part has room.
    PartId replaces = kNoPart;

    Showing showing;

    bool operator==(const Request&) const = default;
};

/// What the moments to come will need of one clip.
struct LookAhead {
    std::vector<Request> requests;

    /// These keep the requested nodes alive.
    std::vector<std::shared_ptr<NodePage>> pages;
};

/// Where a view stands and looks, in an asset's frame.
struct ViewRay {
    glm::vec3 eye{0};
    glm::vec3 forward{0, 0, 1};
};

} // namespace stipple::inline select
