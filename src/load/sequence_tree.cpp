#include "load/sequence_tree.hpp"

#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "formats/sequence/reader.hpp"
#include "formats/splat_streams.hpp"
#include "load/chunked_splats.hpp"

#include <stipple/text.hpp>

#include <set>

namespace stipple::inline loading {
namespace {

constexpr std::size_t kIndexChildren = 8;

/// Returns nodes without splats over consecutive frames.
DraftNode indexOver(std::span<const Node> frames) {
    if (frames.size() == 1)
        return {frames[0]};
    DraftNode index{
        {.extent = frames[0].extent, .period = joined(frames.front().period, frames.back().period)}};
    const std::size_t share = (frames.size() + kIndexChildren - 1) / kIndexChildren;
    for (; !frames.empty(); frames = frames.subspan(std::min(share, frames.size())))
        index.children.push_back(indexOver(frames.first(std::min(share, frames.size()))));
    return index;
}

} // namespace

SequenceTree::SequenceTree(std::vector<std::string> frames, const ReadOptions& options, const Job& job)
    : frames_(std::move(frames)), options_(options), control_(job.controlForLater()) {
    const Clip clip = clipOfSequence(frames_.size(), options.sourceFps, withoutSecrets(frames_.front()));
    std::vector<Node> nodes(frames_.size());
    std::vector<int> degrees(frames_.size());
    std::atomic<std::size_t> done = 0;
    parallelTasks(frames_.size(), [&](std::size_t frame) {
        const AssetFacts own = ChunkedSplats::factsOf(openFrame(frames_[frame], options_, job)->header());
        nodes[frame] = {.period = periodOfFrame(frame, clip.frameRate),
                        .splats = own.count,
                        .content = frame,
                        .chunks = chunksFor(own.count)};
        degrees[frame] = own.shDegree;
        if (frame == 0)
            facts_ = own;
        job.progress(static_cast<double>(++done) / static_cast<double>(frames_.size()));
    });
    facts_.count = facts_.chunkCount = 0;
    facts_.storedShDegree = facts_.shDegree = std::ranges::max(degrees);
    facts_.gain = {1, 1, 1};
    facts_.clip = clip;

    for (const std::size_t frame : std::set<std::size_t>{0, frames_.size() / 2, frames_.size() - 1})
        forEachBatch(*open(frame, job), job.part(1, 1), [&](Splats& batch) {
            sample_.add(batch.items);
            for (const Splat& splat : batch.items)
                facts_.bounds.include(toArray(glm::dvec3(toGlm(splat.position))));
        });
    if (facts_.bounds.empty())
        facts_.bounds = {Vec3{}, Vec3{}};
    for (Node& node : nodes) {
        // The other frames may lie anywhere, so each is in view from everywhere and its chunks are culled
        // instead.
        node.extent = {toGlm(facts_.bounds.min), toGlm(facts_.bounds.max), 1e30F};
        estimateSpacing(node, outlineAreaOf(node.extent));
        facts_.count += node.splats;
        largestFrame_ = std::max(largestFrame_, node.splats);
    }
    fingerprint_ = hashOf(std::as_bytes(sample_.splats()));
    setRoot(indexOver(nodes));
}

std::unique_ptr<SplatReader> SequenceTree::open(std::size_t frame, const Job& job) const {
    std::unique_ptr<SplatReader> reader =
        atDegree(withGainBaked(openFrame(frames_[frame], options_, job)), facts_.shDegree);
    StreamHeader header = reader->header();
    header.capture.origin = facts_.origin;
    return changed(std::move(reader), header,
                   [this](Splats& batch) { bakeTransform(batch, {}, facts_.origin); });
}

std::vector<Delivery> SequenceTree::fetch(std::span<const Slice> slices, const Job& job) {
    JobControl control = control_;
    control.isCancelled = [&] { return job.isCancelled(); };
    return deliverEach(slices, job, [&](Delivery& delivery, std::size_t) {
        Job::run(control, [&](const Job& own) {
            const Part& part = delivery.slice.part;
            const std::unique_ptr<SplatReader> reader = open(part.id, own);
            if (reader->header().maxCount != part.node().splats)
                fail(ErrorKind::io, "{}: has changed since it was opened", withoutSecrets(frames_[part.id]));
            encode(*reader, delivery, own);
            job.countRead(own.bytesRead());
        });
    });
}

} // namespace stipple::inline loading
