#pragma once

#include "load/tree_source.hpp"
#include "select/cut.hpp"
#include "stream/scheduler.hpp"

#include <map>

// A view, the scheduler and a made-up tree, stepped frame by frame with no device, thread or clock.

namespace stipple::test {

/// Flat ground at y = 0 as a quadtree, whose pages are made when they are fetched. A leaf is one unit wide.
class Ground final : public TreeSource {
public:
    static constexpr std::uint64_t kNodeSplats = 1024;

    /// With `chainLength`, each leaf is followed by a chain of so many finer levels. With `frames`, it is a
    /// sequence of so many such trees, at 30 a second.
    explicit Ground(int levels, int chainLength = 0, int frames = 0);

    std::uint64_t batchOf(const Part& part, int /*step*/) const override { return part.id / 16; }
    std::vector<Delivery> fetch(std::span<const Slice> slices, const Job& job) override;
    bool reopen(const Job& /*job*/) override { return false; }
    std::vector<Surfel> sample(const Job& /*job*/) override { return {}; }

    /// Content for which this returns a kind fails with it.
    std::function<std::optional<ErrorKind>(const Node&)> faultOf;

    /// Counts the fetches of content by its level.
    std::map<int, int> fetched;

    /// Every page that has been made, whether it still lives or not.
    std::vector<std::weak_ptr<NodePage>> pages;

private:
    Node nodeAt(glm::vec2 corner, float side, int level, const Period& period) const;

    int chainLength_;
};

class Simulation : Cache {
public:
    explicit Simulation(int levels, int chainLength = 0, int frames = 0);

    /// Cuts the tree, and gives the scheduler one turn. What it sent in the last frame arrives first, unless
    /// the link is down.
    void frame(const Camera& camera);

    /// Returns the frames that it took until nothing was loading or fading.
    int settle(const Camera& camera);

    std::span<const DrawnNode> drawn() const { return cut.drawn(0); }
    std::uint64_t drawnSplats() const;

    /// Adds up the presences of the nodes that are drawn over a point of the ground.
    float presenceAt(float x, float z) const;

    const std::shared_ptr<Ground> ground;
    Cut cut;
    CutRules rules{.seconds = 1.0F / 60};
    std::uint64_t cacheLimit = UINT64_MAX / 2;
    bool isLive = true;
    bool isLinkDown = false;

    /// The link brings one batch after the other at this rate.
    double bytesPerSecond = 1e18;
    double bytesBrought = 0;

    /// The moment of a sequence.
    double time = 0;

    Scheduler scheduler{*this, 1 << 30, 16};
    Scheduler::Clock::time_point now;
    Scheduler::Status status;
    std::vector<std::shared_ptr<Batch>> underWay;
    std::uint64_t heldBytes = 0;

private:
    class Asset;

    std::uint64_t bytes() const override { return heldBytes; }
    bool reclaim() override { return false; }
    bool closeAbove(std::uint64_t /*limit*/) override { return false; }
    bool hasClosedBlocks() override { return false; }
    void commit() override {}
    void freeze() override {}
    void waitForFrames() override {}
    bool hasEmbeddedFrame() override { return false; }

    std::uint64_t id_ = 0;
    std::uint32_t frames_ = 0;

    /// So much of the first batch under way has come.
    double credit_ = 0;
};

/// Looks straight down from `height`, at 640 by 480 pixels and with a focal length of 480.
Camera above(double x, double z, double height);

} // namespace stipple::test
