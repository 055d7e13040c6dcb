#pragma once

#include "formats/splat_reader.hpp"

#include <span>

namespace stipple::inline formats {

/// A block is room for consecutive splats of a stream.
struct SplatBlock {
    std::uint64_t first = 0;
    std::span<Splat> items;
    std::span<float> sh;
    std::size_t shStride = 0;
    std::span<double> columnValues;

    /// The span is empty unless the stream is a clip.
    std::span<Motion> motions;

    std::span<float> shOf(std::size_t index) const { return sh.subspan(index * shStride, shStride); }
};

/// Readers whose splats decode independently derive from this class. Each batch is decoded in parallel
/// blocks.
class ParallelReader : public SplatReader {
public:
    const StreamHeader& header() const final { return header_; }
    bool read(Splats& batch) final;

protected:
    explicit ParallelReader(StreamHeader header = {}) : header_(std::move(header)) {}

    /// This hook is called before each batch, in order, for work that cannot be shared out.
    virtual void fetch(std::uint64_t /*first*/, std::size_t /*count*/) {}

    /// Sets every value of the block.
    virtual void decode(const SplatBlock& block) const = 0;

    StreamHeader header_;

private:
    std::uint64_t next_ = 0;
};

} // namespace stipple::inline formats
