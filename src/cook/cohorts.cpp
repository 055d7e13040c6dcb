#include "cook/cohorts.hpp"

#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"

#include <algorithm>
#include <utility>

namespace stipple::inline cooking {
namespace {

/// Splats are sorted this many at a time. The number is fixed, so that the cohorts do not depend on the
/// memory.
constexpr std::size_t kSortedSplats = 1 << 18;

/// A window is common if at least this many of those splats share it.
constexpr std::uint32_t kLeastCommon = 1024;

} // namespace

class Cohorts::Reader final : public SplatReader {
public:
    Reader(Cohorts& owner, const Cohort& cohort)
        : owner_(owner), pieces_(cohort.pieces), header_(owner.header_) {
        header_.maxCount = cohort.splats;
        if (cohort.isStill)
            header_.capture.clip.reset();
    }

    const StreamHeader& header() const override { return header_; }

    bool read(Splats& batch) override {
        const std::size_t recordBytes = owner_.packing_.recordBytes();
        Bytes records;
        for (; !pieces_.empty() && records.size() / recordBytes + pieces_[0].second <= kBatchSize;
             pieces_ = pieces_.subspan(1)) {
            const auto [offset, count] = pieces_[0];
            records.resize(records.size() + count * recordBytes);
            owner_.file_.read(offset, std::span(records).last(count * recordBytes));
            owner_.file_.discard(offset, count * recordBytes);
        }
        batch = owner_.packing_.unpack(records);
        setClip(batch, header_.capture.clip);
        return !batch.empty();
    }

private:
    Cohorts& owner_;
    std::span<const std::pair<std::uint64_t, std::uint32_t>> pieces_;
    StreamHeader header_;
};

Cohorts::Cohorts(SplatReader& reader, const Workspace& workspace, const Job& job)
    : header_(reader.header()), clip_(header_.capture.clip.value_or(Clip{})),
      packing_(header_, Precision::exact), file_(workspace.beside) {
    header_.capture.columns.clear();
    Splats gathered;
    Splats full;
    const auto gather = [&] {
        prepareBatch(gathered, header_, 0);
        for (Splats batch; gathered.size() < kSortedSplats && reader.read(batch);) {
            job.throwIfCancelled();
            setColumns(batch, {});
            appendSplats(gathered, batch);
        }
    };
    std::uint64_t done = 0;
    for (gather(); !gathered.empty();) {
        std::swap(gathered, full);
        bothSides(true, [&](std::size_t side) {
            if (side == 1)
                spill(full);
            else if (full.size() >= kSortedSplats)
                gather();
            else
                gathered = {};
        });
        job.progress(static_cast<double>(done += full.size()) / static_cast<double>(header_.maxCount));
    }
    for (auto& [key, cohort] : std::exchange(byKey_, {}))
        all_.push_back(std::move(cohort));
}

/// A bucket holds the middles of lives, and is half as long as the longest. Shorter ones would waste less on
/// splats that are not yet or no longer there, but neighbours in different cohorts cannot be merged.
Cohorts::Key Cohorts::keyOf(const Period& life, bool moves) const {
    const double frame = kTicksPerSecond / clip_.frameRate;
    // Rounding to ticks makes some frames one longer.
    const int octave = static_cast<int>(std::ceil(std::log2(std::max((life.length() - 1) / frame, 1.0))));
    if (!moves && commonWindows_.contains(life))
        return {octave, life};
    const double middle = (static_cast<double>(life.start) + life.end) / 2;
    // The offset puts the middles of runs of whole frames, and of the clip's longest lives, inside buckets.
    const double bucket = (middle + frame / 4) / std::ldexp(frame, octave - 1);
    return {octave, {2 * life.length() > periodOf(clip_).length() ? 0 : static_cast<Tick>(bucket), 0}, moves};
}

void Cohorts::spill(const Splats& splats) {
    std::vector<Period> lives(splats.size());
    std::vector<std::uint8_t> moves(splats.size());
    parallelBlocks(splats.size(), 4096, [&](std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
            lives[i] = lifeOf(splats.items[i], splats.motions[i], periodOf(clip_));
            moves[i] = !isMotionless(splats.motions[i]);
        }
    });
    std::map<Period, std::uint32_t> windows;
    for (std::size_t i = 0; i < splats.size(); ++i)
        if (moves[i] == 0 && ++windows[lives[i]] == kLeastCommon)
            commonWindows_.insert(lives[i]);

    std::map<Key, std::vector<std::uint32_t>> members;
    std::vector<std::uint32_t>* list = nullptr;
    for (std::uint32_t i = 0; i < splats.size(); ++i) {
        if (i == 0 || lives[i] != lives[i - 1] || moves[i] != moves[i - 1])
            list = lives[i].empty() ? nullptr : &members[keyOf(lives[i], moves[i] != 0)];
        if (list)
            list->push_back(i);
    }

    const std::size_t recordBytes = packing_.recordBytes();
    std::vector<std::uint32_t> order;
    for (const auto& [key, indices] : members) {
        Cohort& cohort = byKey_[key];
        for (const std::uint32_t i : indices) {
            cohort.isStill =
                cohort.isStill && !key.moves && (cohort.splats == 0 || cohort.period == lives[i]);
            cohort.period = joined(cohort.period, lives[i]);
            ++cohort.splats;
        }
        for (std::size_t first = 0; first < indices.size(); first += kBatchSize)
            cohort.pieces.emplace_back(file_.size() + (order.size() + first) * recordBytes,
                                       std::min(indices.size() - first, kBatchSize));
        order.insert(order.end(), indices.begin(), indices.end());
    }
    const std::uint64_t start = file_.size();
    parallelBlocks(order.size(), 4096, [&](std::size_t begin, std::size_t end) {
        Bytes records((end - begin) * recordBytes);
        for (std::size_t i = begin; i < end; ++i)
            packing_.pack(splats, order[i],
                          std::span(records).subspan((i - begin) * recordBytes, recordBytes));
        file_.write(start + begin * recordBytes, records);
    });
}

std::unique_ptr<SplatReader> Cohorts::open(const Cohort& cohort) {
    return std::make_unique<Reader>(*this, cohort);
}

} // namespace stipple::inline cooking
