#include "load/sog_nodes.hpp"

#include <algorithm>
#include <ranges>

namespace stipple::inline loading {
namespace {

using Index = StreamedSogIndex;

/// Leaves are joined into nodes of up to this many splats.
constexpr std::uint64_t kMostJoinedSplats = 8192;

/// More nodes than this in a row get a parent, by which they are culled together.
constexpr std::size_t kMostSiblings = 8;

/// A box ends one standard deviation from its splats, and they are seen out to 3.33. So none reaches further
/// than this many times the box's size.
constexpr float kReachPerSize = 1.17F;

Extent extentOf(const Bounds& bounds) {
    const glm::vec3 a = glm::clamp(toGlm(bounds.min), -1e15, 1e15);
    const glm::vec3 b = glm::clamp(toGlm(bounds.max), -1e15, 1e15);
    return {glm::min(a, b), glm::max(a, b), kReachPerSize * std::ranges::max(toArray(glm::abs(b - a)))};
}

/// A Summary sums up all the leaves beneath a node of the index.
struct Summary {
    struct Level {
        std::uint64_t splats = 0;
        std::uint32_t file = 0;

        /// Whether every leaf has the level, and all in one file.
        bool isJoinable = false;
    };

    std::optional<Extent> extent;
    double area = 0;
    std::uint64_t finestSplats = 0;
    std::vector<Level> levels;

    void include(const Summary& other) {
        if (!extent || !other.extent) {
            *this = extent ? *this : other;
            return;
        }
        extent = joined(*extent, *other.extent);
        area += other.area;
        finestSplats += other.finestSplats;
        for (std::size_t level = 0; level < levels.size(); ++level) {
            const Level& more = other.levels[level];
            levels[level].splats += more.splats;
            levels[level].isJoinable &= more.isJoinable && more.file == levels[level].file;
        }
    }
};

class Builder {
public:
    Builder(const Index& index, SogNodes& nodes)
        : index_(index), nodes_(nodes), summaries_(index.nodes.size()) {
        for (std::size_t number = index.nodes.size(); number-- > 0;) {
            const Index::Node& node = index.nodes[number];
            for (const std::uint32_t child : node.children)
                summaries_[number].include(summaries_[child]);
            if (!node.levels.empty() && !(index.isHierarchical && summaries_[number].extent)) {
                const Summary own = summaryOfOwn(node);
                summaries_[number].include(own);
                nodes.finest.push_back(
                    {{own.extent->low, own.extent->high}, static_cast<double>(own.finestSplats)});
            }
        }
    }

    /// Returns the nodes for what lies beneath a node of the index, at the levels below `endLevel`.
    std::vector<DraftNode> build(std::uint32_t number, std::size_t endLevel) {
        const Index::Node& node = index_.nodes[number];
        const Summary& all = summaries_[number];
        if (!all.extent || endLevel == 0)
            return {};
        const auto joins = [&](std::size_t level) {
            return !index_.isHierarchical && all.levels[level].isJoinable &&
                   all.levels[level].splats <= kMostJoinedSplats && all.levels[0].splats == all.finestSplats;
        };
        std::size_t firstJoined = endLevel;
        while (firstJoined > 0 && joins(firstJoined - 1))
            --firstJoined;

        std::vector<DraftNode> below;
        for (const std::uint32_t child : node.children)
            std::ranges::move(build(child, firstJoined), std::back_inserter(below));
        std::vector<DraftNode> beside;
        if (!index_.isHierarchical)
            std::swap(below, beside);
        for (const Index::Level& level : node.levels)
            if (level.level < firstJoined)
                putOver(below, level.level, {level.file, {level.run}},
                        index_.isHierarchical ? all : summaryOfOwn(node));
        std::ranges::move(beside, std::back_inserter(below));

        for (std::size_t level = firstJoined; level < endLevel; ++level) {
            SogNodes::Content content{all.levels[level].file};
            addRuns(number, level, content.runs);
            std::ranges::sort(content.runs, {}, &SogRun::offset);
            putOver(below, level, std::move(content), all);
        }
        if (below.size() <= kMostSiblings)
            return below;
        std::vector<DraftNode> group;
        group.push_back(groupOf(std::move(below)));
        return group;
    }

private:
    Summary summaryOfOwn(const Index::Node& node) const {
        const Extent extent = extentOf(node.bounds);
        Summary own{extent, outlineAreaOf(extent), node.levels.front().run.count,
                    std::vector<Summary::Level>(index_.counts.size())};
        for (const Index::Level& level : node.levels)
            own.levels[level.level] = {level.run.count, level.file, true};
        return own;
    }

    void addRuns(std::uint32_t number, std::size_t level, std::vector<SogRun>& runs) const {
        for (const Index::Level& own : index_.nodes[number].levels)
            if (own.level == level)
                runs.push_back(own.run);
        for (const std::uint32_t child : index_.nodes[number].children)
            addRuns(child, level, runs);
    }

    /// Replaces `below` by one node that has them for children.
    void putOver(std::vector<DraftNode>& below, std::size_t level, SogNodes::Content content,
                 const Summary& region) {
        Node node{.extent = region.extent.value_or(Extent{}),
                  .content = nodes_.contents.size(),
                  .level = static_cast<std::uint8_t>(level)};
        for (const SogRun& run : content.runs)
            node.splats += run.count;
        node.chunks = TreeSource::chunksFor(node.splats);
        estimateSpacing(node, region.area);
        content.thinning = static_cast<double>(region.finestSplats) / static_cast<double>(node.splats);
        nodes_.contents.push_back(std::move(content));
        DraftNode parent{node, std::exchange(below, {})};
        below.push_back(std::move(parent));
    }

    const Index& index_;
    SogNodes& nodes_;
    std::vector<Summary> summaries_;
};

} // namespace

SogNodes::SogNodes(const StreamedSogIndex& index) {
    tops = Builder(index, *this).build(0, index.counts.size());
    std::ranges::reverse(finest);
}

void SogNodes::addEnvironment(std::uint32_t file, std::uint32_t splats) {
    tops.push_back({{.splats = splats,
                     .content = contents.size(),
                     .chunks = TreeSource::chunksFor(splats),
                     .isEnvironment = true}});
    contents.push_back({file, {{0, splats}}});
}

} // namespace stipple::inline loading
