#pragma once

#include "load/stream_source.hpp"
#include "render/uploads.hpp"

#include <mutex>

namespace stipple::inline render {

/// An asset whose table stays in the pool while its splats come and go. One thread at a time may change it,
/// while any number of frames draw it.
class StreamedAsset : public GpuAsset {
public:
    /// As Pool::tryAllocate().
    using Allocate =
        std::function<std::optional<std::vector<Pool::Allocation>>(std::span<const std::uint64_t> sizes)>;

    /// Never that of another asset, even one that has gone.
    std::uint64_t id() const { return id_; }

    const std::shared_ptr<StreamSource>& source() const { return source_; }

    const Outline& outline(const Job& job) const override;
    std::uint64_t bytesHeld() const override { return tableRoom_.size() + splatBytes; }
    std::uint64_t failedParts() const override { return failures; }

    /// What it takes to meet the need of a demand: see shader::kWorthShift.
    virtual Steps stepsFor(std::uint32_t part, std::uint32_t need) const = 0;

    /// The need for a first step.
    virtual std::uint32_t leastNeed() const = 0;

    /// Returns false, and changes nothing, if there is no room. A part takes one change in a run of uploads.
    virtual bool store(const Delivery& delivery, const Allocate& allocate, Uploads& uploads) = 0;

    /// The steps must be held and, if they add to each other, be the last.
    virtual void drop(const Slice& slice, Uploads& uploads) = 0;

    /// What must be dropped so that closed blocks can go.
    virtual Steps inClosedBlocks(std::uint32_t part) const = 0;

    /// Kept by whoever stores and drops.
    std::atomic<std::uint64_t> splatBytes = 0;
    std::atomic<std::uint64_t> failures = 0;

protected:
    StreamedAsset(Kind kind, std::shared_ptr<StreamSource> source, Pool& pool);

    gpu::Location inTable(std::uint64_t offset) const { return tableRoom_.location(offset); }

private:
    const std::uint64_t id_;
    const std::shared_ptr<StreamSource> source_;
    Pool::Allocation tableRoom_;

    mutable std::mutex sampling_;
    mutable std::optional<Outline> outline_;
};

} // namespace stipple::inline render
