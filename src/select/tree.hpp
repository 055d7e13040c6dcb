#pragma once

#include "core/extent.hpp"
#include "core/time.hpp"

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

// A tree describes a source as levels of detail. A node's content is splats that stand for all beneath it,
// and is replaced by the content of its children. docs/detail.md has a diagram.

namespace stipple::inline select {

/// Names a node's content, or a page of nodes, within its asset. The source gives it its meaning.
using PartId = std::uint64_t;

inline constexpr PartId kNoPart = UINT64_MAX;

/// Untold Engine's rule for a tier, which takes the place of the node's error.
struct TierLimits {
    /// The tier is drawn only when the centre of its entity is this near.
    double maxDistance = 0;

    /// The mean of each splat's largest standard deviation, squared; 0 if the file does not say.
    double meanSquaredExtent = 0;
};

struct Node {
    /// Covers the node's own splats and all beneath it, in the asset's frame.
    Extent extent;

    /// The node is drawn only within this period of its clip, which covers its children's periods.
    Period period;

    /// Neighbouring splats of the content lie this far apart. The spacing says when refining would show no
    /// more.
    float spacing = 0;

    /// The error says how far the content is from the finest splats, as the spacing that would look as wrong
    /// on a surface of typical contrast. It ranks nodes when the budget cannot refine them all.
    float error = 0;

    std::uint64_t splats = 0;
    PartId content = kNoPart;
    std::uint32_t chunks = 0;

    /// The children are consecutive nodes of the same page, or the first of `childPage`.
    std::uint32_t firstChild = 0;
    std::uint32_t childCount = 0;
    PartId childPage = kNoPart;

    /// Level 0 is the finest.
    std::uint8_t level = 0;

    /// Each splat's motion takes this many bytes. At 0 the node's splats stand still, as do all beneath it.
    std::uint8_t motionBytes = 0;

    /// Whether it is a sky, which is in view from anywhere.
    bool isEnvironment = false;

    /// Whether the content is an asset of its own, as a whole tier is.
    bool isLinked = false;

    /// Whether it stands for its children though it has no splats. They add detail to what is drawn anyway,
    /// so from afar nothing takes their place.
    bool isBlank = false;

    /// Whether its children are drawn if it fails, so that its siblings keep their detail. At level 0 it has
    /// them for that alone.
    bool hasSpares = false;

    std::optional<TierLimits> limits;

    /// Whether it only groups its children, which are then always in the cut.
    bool isGroup() const { return splats == 0 && !isBlank; }
};

/// Nodes that are loaded together, and what is resident of them. The scheduler's thread changes that while
/// views read it. A page lives for as long as anything in it or beneath it is requested or resident.
class NodePage : public std::enable_shared_from_this<NodePage> {
public:
    static constexpr std::uint64_t kAbsent = 0;
    static constexpr std::uint64_t kFailed = 1;

    /// The first node of a page without a parent is the root.
    explicit NodePage(std::vector<Node> all, std::shared_ptr<NodePage> parent = {})
        : nodes(std::move(all)), parent_(std::move(parent)), tables_(nodes.size()), links_(nodes.size()) {}
    virtual ~NodePage() = default;

    /// Returns the address of the content's chunk table, or kAbsent or kFailed.
    std::uint64_t table(std::uint32_t node) const { return tables_[node].load(std::memory_order_acquire); }
    void setTable(std::uint32_t node, std::uint64_t address) { tables_[node] = address; }

    /// Returns the node's page of children, or its linked asset, if that is loaded.
    std::shared_ptr<void> link(std::uint32_t node) const {
        const std::scoped_lock lock(mutex_);
        return links_[node].lock();
    }

    void setLink(std::uint32_t node, const std::shared_ptr<void>& link) {
        const std::scoped_lock lock(mutex_);
        links_[node] = link;
    }

    const std::vector<Node> nodes;

private:
    const std::shared_ptr<NodePage> parent_;
    std::vector<std::atomic<std::uint64_t>> tables_;
    mutable std::mutex mutex_;
    std::vector<std::weak_ptr<void>> links_;
};

} // namespace stipple::inline select
