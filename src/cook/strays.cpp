#include "cook/strays.hpp"

#include "cook/chunking.hpp"
#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/sample.hpp"
#include "formats/splat_streams.hpp"

#include <deque>
#include <utility>

namespace stipple::inline cooking {
namespace {

std::vector<ChunkMembers> compactGroups(const Splats& splats, std::size_t begin, std::size_t end,
                                        std::size_t chunkSize) {
    std::vector<IndexedPoint> points;
    for (std::size_t i = begin; i < end; ++i)
        points.push_back({splats.items[i].position, static_cast<std::uint32_t>(i)});
    return cutIntoChunks(std::move(points), chunkSize).allChunks();
}

class StrayReader final : public SplatReader {
public:
    StrayReader(std::unique_ptr<SplatReader> ordered, std::size_t chunkSize, Job job)
        : ordered_(std::move(ordered)), chunkSize_(chunkSize), job_(std::move(job)) {
        prepareBatch(strays_, header(), 0);
    }

    const StreamHeader& header() const override { return ordered_->header(); }

    bool read(Splats& batch) override {
        while (ready_.empty() && !hasEnded_)
            advance();
        if (ready_.empty()) {
            error_.report("the splats lie too far apart for this format's chunks, and a .ply would hold them",
                          job_);
            return false;
        }
        batch = std::move(ready_.front());
        ready_.pop_front();
        return true;
    }

private:
    void advance() {
        Splats batch;
        hasEnded_ = !ordered_->read(batch);
        if (hasEnded_) {
            cut(std::move(begun_));
        } else {
            // A run may span two batches.
            const std::size_t wanted =
                begun_.empty() ? 0 : std::min(chunkSize_ - begun_.size(), batch.size());
            if (wanted > 0)
                appendSplats(begun_, batch, 0, wanted);
            if (begun_.size() == chunkSize_)
                cut(std::exchange(begun_, {}));
            const std::size_t end = batch.size() - (batch.size() - wanted) % chunkSize_;
            if (end < batch.size())
                begun_ = slice(batch, end, batch.size());
            cut(slice(batch, wanted, end));
        }
        if (strays_.size() >= kBatchSize || (hasEnded_ && !strays_.empty())) {
            for (const ChunkMembers& group : compactGroups(strays_, 0, strays_.size(), chunkSize_))
                error_ += roundingInChunk(ready_.emplace_back(gatherSplats(strays_, group)).items);
            strays_.resize(0);
        }
    }

    static Splats slice(const Splats& splats, std::size_t begin, std::size_t end) {
        Splats part = emptyLike(splats);
        appendSplats(part, splats, begin, end);
        return part;
    }

    /// Queues the runs, and ends a batch after each one that gives up strays.
    void cut(Splats runs) {
        std::vector<RoundingError> errors((runs.size() + chunkSize_ - 1) / chunkSize_);
        parallelBlocks(runs.size(), chunkSize_, [&](std::size_t begin, std::size_t end) {
            errors[begin / chunkSize_] = roundingInChunk(std::span(runs.items).subspan(begin, end - begin));
        });
        std::size_t queued = 0;
        for (std::size_t run = 0; run < errors.size(); ++run) {
            const std::size_t begin = run * chunkSize_;
            const std::size_t end = std::min(begin + chunkSize_, runs.size());
            if (const std::optional<Splats> core = coreOf(runs, begin, end, errors[run])) {
                appendSplats(ready_.emplace_back(slice(runs, queued, begin)), *core);
                queued = end;
            }
            error_ += errors[run];
        }
        if (queued < runs.size())
            ready_.push_back(queued == 0 ? std::move(runs) : slice(runs, queued, runs.size()));
    }

    /// If a run is spoilt by its strays, sets them aside, updates `error` and returns the rest.
    std::optional<Splats> coreOf(const Splats& runs, std::size_t begin, std::size_t end,
                                 RoundingError& error) {
        if (error.mean() <= RoundingError::kVisible)
            return std::nullopt;
        const std::vector<ChunkMembers> groups = compactGroups(runs, begin, end, chunkSize_);
        const auto largest = std::ranges::max_element(groups, {}, &ChunkMembers::size);
        Splats core = gatherSplats(runs, *largest);
        if (groups.size() == 1 || roundingInChunk(core.items).mean() > error.mean() / 2)
            return std::nullopt;
        for (const ChunkMembers& group : groups)
            if (&group != &*largest)
                appendSplats(strays_, gatherSplats(runs, group));
        error = roundingInChunk(core.items);
        return core;
    }

    std::unique_ptr<SplatReader> ordered_;
    std::size_t chunkSize_;
    Job job_;
    Splats begun_;
    Splats strays_;
    std::deque<Splats> ready_;
    RoundingError error_;
    bool hasEnded_ = false;
};

} // namespace

std::unique_ptr<SplatReader> withStraysApart(std::unique_ptr<SplatReader> ordered, std::size_t chunkSize,
                                             const Job& job) {
    return std::make_unique<StrayReader>(std::move(ordered), chunkSize, job);
}

} // namespace stipple::inline cooking
