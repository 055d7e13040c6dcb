#include "formats/splat_streams.hpp"

#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/parallel_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace stipple::inline formats {
namespace {

class MemoryReader final : public ParallelReader {
public:
    MemoryReader(std::shared_ptr<const Splats> splats, const StreamHeader& header)
        : ParallelReader(header), splats_(std::move(splats)) {
        header_.maxCount = splats_->size();
    }

private:
    void decode(const SplatBlock& block) const override {
        std::copy_n(&splats_->items[block.first], block.items.size(), block.items.begin());
        std::copy_n(splats_->shOf(block.first).data(), block.sh.size(), block.sh.begin());
    }

    std::shared_ptr<const Splats> splats_;
};

/// Reads one batch ahead, so that it can be looked at before the rest of a chain is built.
class PeekedReader final : public SplatReader {
public:
    explicit PeekedReader(std::unique_ptr<SplatReader> reader)
        : reader_(std::move(reader)), hasFirst_(reader_->read(first_)), hasEnded_(!hasFirst_) {}

    std::span<const Splat> first() const { return hasFirst_ ? first_.items : std::span<const Splat>(); }
    const StreamHeader& header() const override { return reader_->header(); }

    bool read(Splats& batch) override {
        if (!std::exchange(hasFirst_, false))
            return !hasEnded_ && reader_->read(batch);
        batch = std::move(first_);
        return true;
    }

private:
    std::unique_ptr<SplatReader> reader_;
    Splats first_;
    bool hasFirst_;
    bool hasEnded_;
};

Vec3 medianOf(std::span<const Splat> splats) {
    Vec3 median{};
    std::vector<float> values(splats.size());
    for (int axis = 0; axis < 3 && !splats.empty(); ++axis) {
        std::ranges::transform(splats, values.begin(),
                               [&](const Splat& splat) { return splat.position[axis]; });
        const auto middle = values.begin() + std::ssize(values) / 2;
        std::ranges::nth_element(values, middle);
        median[axis] = *middle;
    }
    return median;
}

class ChangedReader final : public SplatReader {
public:
    ChangedReader(std::unique_ptr<SplatReader> reader, StreamHeader header,
                  std::function<void(Splats&)> change, std::function<void()> atEnd)
        : reader_(std::move(reader)), header_(std::move(header)), change_(std::move(change)),
          atEnd_(std::move(atEnd)) {}

    const StreamHeader& header() const override { return header_; }

    bool read(Splats& batch) override {
        const bool more = reader_->read(batch);
        if (more)
            change_(batch);
        else if (atEnd_)
            atEnd_();
        return more;
    }

private:
    std::unique_ptr<SplatReader> reader_;
    StreamHeader header_;
    std::function<void(Splats&)> change_;
    std::function<void()> atEnd_;
};

} // namespace

void prepareBatch(Splats& batch, const StreamHeader& header, std::size_t count) {
    batch.shDegree = header.shDegree;
    batch.model = header.model;
    batch.origin = header.origin;
    batch.resize(count);
}

std::unique_ptr<SplatReader> readerOver(Splats splats, const std::optional<Vec3>& up) {
    const StreamHeader header{splats.size(), splats.shDegree, splats.model, splats.origin, up};
    return readerOver(std::make_shared<const Splats>(std::move(splats)), header);
}

std::unique_ptr<SplatReader> readerOver(std::shared_ptr<const Splats> splats, const StreamHeader& header) {
    return std::make_unique<MemoryReader>(std::move(splats), header);
}

std::unique_ptr<SplatReader> openSplats(const Splats& splats, const std::string& name, const Job& job) {
    if (splats.shDegree < 0 || splats.shDegree > kMaxShDegree ||
        splats.sh.size() != splats.size() * splats.shStride())
        fail(ErrorKind::invalidArgument, "{}: {} SH values do not suit {} splats of degree {}", name,
             splats.sh.size(), splats.size(), splats.shDegree);
    if (!allFinite(splats.origin))
        fail(ErrorKind::invalidArgument, "{}: the origin is not finite", name);
    const std::shared_ptr<const Splats> borrowed(&splats, [](const Splats*) {});
    return cleaned(readerOver(borrowed, {splats.size(), splats.shDegree, splats.model, splats.origin}), name,
                   job);
}

void forEachBatch(SplatReader& reader, const Job& job, const std::function<void(Splats&)>& consume) {
    const double total = std::max(1.0, static_cast<double>(reader.header().maxCount));
    double done = 0;
    job.progress(0);
    for (Splats batch; reader.read(batch);) {
        done += static_cast<double>(batch.size());
        consume(batch);
        job.progress(done / total);
    }
    job.progress(1);
}

Splats readAll(SplatReader& reader, const Job& job) {
    Splats all;
    prepareBatch(all, reader.header(), 0);
    forEachBatch(reader, job, [&](const Splats& batch) {
        // The count may be a false claim, so it is trusted only so far beyond what has arrived.
        if (const std::size_t needed = all.size() + batch.size(); needed > all.items.capacity()) {
            const std::size_t room = std::min<std::uint64_t>(reader.header().maxCount, 1024 * needed);
            all.items.reserve(room);
            all.sh.reserve(room * all.shStride());
        }
        appendSplats(all, batch);
    });
    return all;
}

std::unique_ptr<SplatReader> changed(std::unique_ptr<SplatReader> reader, StreamHeader header,
                                     std::function<void(Splats&)> change, std::function<void()> atEnd) {
    return std::make_unique<ChangedReader>(std::move(reader), std::move(header), std::move(change),
                                           std::move(atEnd));
}

std::unique_ptr<SplatReader> thinned(std::unique_ptr<SplatReader> reader,
                                     std::function<std::size_t(Splats&)> drop,
                                     std::function<void(std::uint64_t)> report) {
    const StreamHeader header = reader->header();
    const auto dropped = std::make_shared<std::uint64_t>();
    return changed(
        std::move(reader), header, [=](Splats& batch) { *dropped += drop(batch); },
        [=] {
            if (*dropped > 0)
                report(*dropped);
        });
}

std::unique_ptr<SplatReader> transformed(std::unique_ptr<SplatReader> reader, const Transform& transform) {
    if (transform == Transform{})
        return reader;
    StreamHeader header = reader->header();
    header.origin = originNear(transform.apply(header.origin));
    // Splats that are stored far from their origin may be on their way to zero.
    if (header.origin != Vec3{}) {
        auto peeked = std::make_unique<PeekedReader>(std::move(reader));
        const Vec3 offset = originNear(medianOf(peeked->first()));
        header.origin =
            originNear(transform.apply(Transform{.translation = offset}.apply(peeked->header().origin)));
        reader = std::move(peeked);
    }
    header.up = turnedUp(header.up, transform);
    return changed(std::move(reader), header, [transform, origin = header.origin](Splats& batch) {
        bakeTransform(batch, transform, origin);
    });
}

std::unique_ptr<SplatReader> withoutOrigin(std::unique_ptr<SplatReader> reader, const Job& job) {
    StreamHeader header = reader->header();
    const auto [x, y, z] = std::exchange(header.origin, {});
    const auto reach = static_cast<float>(std::max({std::abs(x), std::abs(y), std::abs(z)}));
    if (reach == 0)
        return reader;
    job.warn(
        fmt::format("this format stores no origin, so positions near ({}, {}, {}) are rounded to steps of "
                    "{:.2g} or more; to keep their precision, move them by a further --translate={},{},{}",
                    x, y, z, std::nextafter(reach, 2 * reach) - reach, 0 - x, 0 - y, 0 - z));
    return changed(std::move(reader), header, [](Splats& batch) { bakeTransform(batch, {}, {}); });
}

} // namespace stipple::inline formats
