#include "cook/dot_stipple_cook.hpp"

#include "cook/cohorts.hpp"
#include "cook/edit/upright.hpp"
#include "cook/forest.hpp"
#include "core/bake.hpp"
#include "core/colour.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/dot_stipple/writer.hpp"
#include "formats/splat_streams.hpp"

#include <algorithm>

namespace stipple::inline cooking {
namespace {

using namespace dot_stipple;

/// A seek waits for the root of every cohort that is alive, and has no use for one too coarse to recognise.
constexpr std::size_t kMostCohortRootSplats = 2048;

constexpr std::size_t kIndexChildren = 8;

/// Returns nodes without splats over trees whose neighbours in the list are neighbours in time.
StoredTree indexOver(std::span<StoredTree> trees) {
    if (trees.size() == 1)
        return std::move(trees[0]);
    std::size_t share = 1;
    while (share * kIndexChildren < trees.size())
        share *= kIndexChildren;
    StoredTree index{{.extent = trees[0].record.extent, .period = trees[0].record.period}};
    for (; !trees.empty(); trees = trees.subspan(std::min(share, trees.size())))
        cover(index.record,
              index.children.emplace_back(indexOver(trees.first(std::min(share, trees.size())))).record);
    return index;
}

std::optional<StoredTree> cookClip(SplatReader& reader, TempFile& scratch, int effort,
                                   const Workspace& workspace, const Job& job) {
    Cohorts cohorts(reader, workspace, job.part(0, 0.25, "read"));
    const std::span all = cohorts.all();
    std::uint64_t splats = 0;
    for (const Cohorts::Cohort& cohort : all)
        splats += cohort.splats;
    Forest forest(scratch, effort, splats, job.part(0.25, 1, "cook"));

    // The top of a tree keeps only one thread busy, so as many are cooked at once as fit in memory.
    const std::uint64_t room =
        workspace.memory /
        (4 * Packing(reader.header(), Precision::exact).splatBytes() + kMergeBytesPerSplat);
    std::vector<StoredTree> trees(all.size());
    for (std::size_t first = 0, end = 0; first < all.size(); first = end) {
        std::uint64_t together = all[end++].splats;
        for (; end < all.size() && together + all[end].splats <= room; ++end)
            together += all[end].splats;
        parallelTasks(end - first, [&, first](std::size_t task) {
            const Cohorts::Cohort& cohort = all[first + task];
            const Workspace share(workspace.memory / together * cohort.splats + 1, workspace.beside);
            if (std::optional<StoredTree> tree = forest.cook(*cohorts.open(cohort), cohort.period,
                                                             kMostCohortRootSplats, share, job.part(0, 0)))
                trees[first + task] = std::move(*tree);
        });
    }
    if (trees.empty())
        return std::nullopt;
    StoredTree tree = indexOver(trees);
    forest.setFilterScales(tree, reader.header().capture);
    return tree;
}

/// Returns the environment with the scene's origin, SH degree and exposure, and adds its credits to the
/// scene's.
std::unique_ptr<SplatReader> environmentOf(StreamHeader& scene, const Job& job) {
    auto reader = concatenated(std::exchange(scene.capture.environment, {}), job);
    StreamHeader header = reader->header();
    for (const std::string& credit : header.capture.comments)
        if (std::ranges::count(scene.capture.comments, credit) == 0)
            scene.capture.comments.push_back(credit);
    if (header.shDegree > scene.shDegree)
        job.warn(fmt::format("the environment's SH are cut to the scene's degree of {}", scene.shDegree));
    header.capture.origin = scene.capture.origin;
    header.shDegree = scene.shDegree;
    const glm::dvec3 gain =
        toGlm(header.capture.labels.gain()) / glm::max(toGlm(scene.capture.labels.gain()), 1e-6);
    return changed(std::move(reader), header, [header, gain](Splats& batch) {
        bakeGain(batch, toArray(gain));
        bakeTransform(batch, {}, header.capture.origin);
        setShDegree(batch, header.shDegree);
    });
}

} // namespace

void writeDotStipple(SplatReader& reader, TempFile& file, int effort, const Workspace& workspace,
                     const Job& job) {
    StreamHeader header = reader.header();
    TempFile scratch(workspace.beside);
    std::optional<StoredTree> sky;
    if (!header.capture.environment.empty())
        sky = cookStill(*frozen(environmentOf(header, job), 0), scratch, effort, workspace, job.part(0, 0));
    SampledReader sampled(reader);
    std::optional<StoredTree> scene = header.capture.clip
                                          ? cookClip(sampled, scratch, effort, workspace, job.part(0, 0.98))
                                          : cookStill(sampled, scratch, effort, workspace, job.part(0, 0.98));
    if (!scene)
        fail(ErrorKind::invalidArgument, "{}: no splat is left to write", file.name());

    header.capture.view.estimate = sampled.estimate(job);

    std::vector<StoredTree> trees;
    trees.push_back(std::move(*scene));
    if (sky)
        trees.push_back(std::move(*sky));
    const auto readContent = [&](const StoredTree& node, std::span<std::uint8_t> into) {
        scratch.read(node.record.content.offset, into);
    };
    write(trees, header.shDegree, header.capture, readContent, file, job.part(0.98, 1, "write"));
}

} // namespace stipple::inline cooking
