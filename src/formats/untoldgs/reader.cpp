#include "formats/untoldgs/reader.hpp"

#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "formats/splat_streams.hpp"
#include "formats/untoldgs/file.hpp"

#include <algorithm>

namespace stipple::inline formats {
namespace {

/// A chunk that is too small to have a coarse level stands for itself, as it does when it is drawn.
std::size_t nearestLevel(const untoldgs::Index& index, std::size_t level, std::size_t chunk) {
    while (level > 0 && index.levels[level][chunk].splatCount == 0)
        --level;
    return level;
}

std::size_t splatsIn(const untoldgs::Index& index, std::size_t level, std::size_t chunk) {
    return index.levels[nearestLevel(index, level, chunk)][chunk].splatCount;
}

std::uint64_t splatsIn(const untoldgs::Index& index, std::size_t level) {
    std::uint64_t count = 0;
    for (std::size_t chunk = 0; chunk < index.header.chunkCount; ++chunk)
        count += splatsIn(index, level, chunk);
    return count;
}

class UntoldgsReader final : public SplatReader {
public:
    UntoldgsReader(const ByteSourcePtr& source, const ReadOptions& options)
        : file_(source), level_(std::min<std::size_t>(options.level, file_.index().levels.size() - 1)) {
        const untoldgs::Index& index = file_.index();
        for (std::size_t level = 0; index.levels.size() > 1 && level < index.levels.size(); ++level)
            header_.levels.push_back(splatsIn(index, level));
        header_.maxCount = splatsIn(index, level_);
        header_.shDegree = std::min(file_.shDegreeOf(level_), options.maxShDegree);
        if (index.header.flags & untoldgs::kAntialiased)
            header_.capture.model = SplatModel::antialiased;
        header_.capture.labels = {(index.header.flags & untoldgs::kEnvironment) != 0,
                                  index.header.captureExposureEv, index.header.captureWhiteBalance};
        header_.capture.up = index.header.up();
        if (!allFinite(header_.capture.labels.gain()))
            fail(ErrorKind::corrupt, "{}: header: its exposure or white balance is not finite",
                 source->name());
    }

    bool isLinear() const { return file_.index().header.colorSpace == untoldgs::kLinear; }

    const StreamHeader& header() const override { return header_; }

    bool read(Splats& batch) override {
        const untoldgs::Index& index = file_.index();
        const std::size_t firstChunk = nextChunk_;
        std::vector<std::size_t> starts{0};
        while (nextChunk_ < index.header.chunkCount &&
               starts.back() + splatsIn(index, level_, nextChunk_) <= kBatchSize)
            starts.push_back(starts.back() + splatsIn(index, level_, nextChunk_++));
        prepareBatch(batch, header_, starts.back());
        parallelTasks(nextChunk_ - firstChunk, [&](std::size_t i) {
            file_.decodeChunk(nearestLevel(index, level_, firstChunk + i), firstChunk + i, batch, starts[i]);
        });
        return nextChunk_ > firstChunk;
    }

private:
    untoldgs::File file_;
    std::size_t level_;
    StreamHeader header_;
    std::size_t nextChunk_ = 0;
};

} // namespace

std::unique_ptr<SplatReader> openUntoldgs(const ByteSourcePtr& source, const ReadOptions& options,
                                          const Job& job) {
    auto reader = std::make_unique<UntoldgsReader>(source, options);
    return reader->isLinear() ? encodedAsSrgb(std::move(reader), source->name(), job) : std::move(reader);
}

} // namespace stipple::inline formats
