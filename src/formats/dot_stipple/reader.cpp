#include "formats/dot_stipple/reader.hpp"

#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/dot_stipple/file.hpp"
#include "formats/splat_streams.hpp"

namespace stipple::inline formats {
namespace {

using namespace dot_stipple;

/// Still splats are there for their node's period. In a clip without windows, fades alone end lives.
void addWindows(Splats& splats, const NodeRecord& node, const Capture& capture) {
    setClip(splats, capture.clip);
    for (Motion& motion : splats.motions) {
        const bool hasWindow = capture.motionTerms.hasWindows;
        motion.start = hasWindow ? std::max(motion.start, secondsOf(node.period.start)) : -Motion::kForever;
        motion.end = hasWindow ? std::min(motion.end, secondsOf(node.period.end)) : Motion::kForever;
    }
}

class CutReader final : public SplatReader {
public:
    CutReader(ByteSourcePtr source, File file, StreamHeader header, std::vector<NodeRecord> nodes)
        : source_(std::move(source)), file_(std::move(file)), header_(std::move(header)),
          nodes_(std::move(nodes)) {}

    const StreamHeader& header() const override { return header_; }

    bool read(Splats& batch) override {
        const std::size_t first = next_;
        for (std::size_t splats = 0; next_ < nodes_.size() && splats + nodes_[next_].splats <= kBatchSize;
             ++next_)
            splats += nodes_[next_].splats;
        std::vector<Splats> decoded(next_ - first);
        parallelTasks(decoded.size(), [&](std::size_t i) {
            const NodeRecord& node = nodes_[first + i];
            decoded[i] = file_.decodeContent(node, file_.read(*source_, node.content), header_.shDegree);
            if (header_.capture.clip)
                addWindows(decoded[i], node, header_.capture);
        });
        prepareBatch(batch, header_, 0);
        for (const Splats& splats : decoded)
            appendSplats(batch, splats);
        return !decoded.empty();
    }

private:
    const ByteSourcePtr source_;
    const File file_;
    const StreamHeader header_;
    const std::vector<NodeRecord> nodes_;
    std::size_t next_ = 0;
};

} // namespace

std::unique_ptr<SplatReader> openDotStipple(const ByteSourcePtr& source, const ReadOptions& options,
                                            const Job& job) {
    const File file(*source);
    const Manifest& manifest = file.manifest();
    const std::optional<Clip>& clip = manifest.capture.clip;
    const auto moment =
        clip && options.time ? std::optional(instantOf(*clip, *options.time).tick) : std::nullopt;
    const std::vector<StoredTree> trees = file.readTrees(*source, job, moment);
    const auto level =
        static_cast<std::uint32_t>(std::min<std::size_t>(options.level, manifest.levels.size() - 1));
    StreamHeader header{manifest.levels[level], std::min(manifest.shDegree, options.maxShDegree),
                        manifest.capture, manifest.levels};
    if (trees.size() > 1 && options.environment) {
        StreamHeader ofSky{manifest.environmentSplats, header.shDegree, manifest.capture};
        ofSky.capture.clip.reset();
        ofSky.capture.motionTerms = {};
        std::vector<NodeRecord> leaves;
        addCut(trees[1], 0, leaves);
        header.capture.environment.push_back(
            {ofSky, [=] { return std::make_unique<CutReader>(source, file, ofSky, leaves); }});
    }
    std::vector<NodeRecord> nodes;
    addCut(trees[0], level, nodes);
    if (moment) {
        header.maxCount = 0;
        for (const NodeRecord& node : nodes)
            header.maxCount += node.splats;
    }
    return std::make_unique<CutReader>(source, file, std::move(header), std::move(nodes));
}

} // namespace stipple::inline formats
