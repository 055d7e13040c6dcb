#include "formats/untoldgs/reader.hpp"

#include "core/parallel.hpp"
#include "formats/splat_streams.hpp"
#include "formats/untoldgs/file.hpp"

#include <algorithm>
#include <numeric>

namespace stipple {
namespace {

std::uint64_t splatsIn(std::span<const untoldgs::ChunkEntry> entries) {
    return std::transform_reduce(entries.begin(), entries.end(), std::uint64_t{0}, std::plus(),
                                 [](const untoldgs::ChunkEntry& entry) { return entry.splatCount; });
}

class UntoldgsReader final : public SplatReader {
public:
    UntoldgsReader(const ByteSourcePtr& source, const ReadOptions& options)
        : file_(source), level_(std::min<std::size_t>(options.level, file_.index().levels.size() - 1)) {
        const untoldgs::Index& index = file_.index();
        if (index.levels.size() > 1)
            std::ranges::transform(index.levels, std::back_inserter(header_.levels), splatsIn);
        header_.maxCount = splatsIn(index.levels[level_]);
        header_.shDegree = std::min(file_.shDegreeOf(level_), options.maxShDegree);
        if (index.header.flags & untoldgs::kAntialiased)
            header_.model = SplatModel::antialiased;
    }

    const StreamHeader& header() const override { return header_; }

    bool read(Splats& batch) override {
        const std::vector<untoldgs::ChunkEntry>& entries = file_.index().levels[level_];
        const std::size_t firstChunk = nextChunk_;
        std::vector<std::size_t> starts{0};
        while (nextChunk_ < entries.size() && starts.back() + entries[nextChunk_].splatCount <= kBatchSize)
            starts.push_back(starts.back() + entries[nextChunk_++].splatCount);
        prepareBatch(batch, header_, starts.back());
        parallelTasks(nextChunk_ - firstChunk,
                      [&](std::size_t i) { file_.decodeChunk(level_, firstChunk + i, batch, starts[i]); });
        return nextChunk_ > firstChunk;
    }

private:
    untoldgs::File file_;
    std::size_t level_;
    StreamHeader header_;
    std::size_t nextChunk_ = 0;
};

} // namespace

std::unique_ptr<SplatReader> openUntoldgs(const ByteSourcePtr& source, const ReadOptions& options) {
    return std::make_unique<UntoldgsReader>(source, options);
}

} // namespace stipple
