#pragma once

#include "gpu/buffer.hpp"
#include "render/frame_data.h"
#include "render/tuning.hpp"
#include "select/ledger.hpp"

#include <cstdint>
#include <vector>

namespace stipple {

/// What is known of a frame before it runs.
struct FrameShape {
    std::uint32_t instances = 0;
    std::uint32_t chunks = 0;
    std::uint32_t bins = 0;
    bool depth = false;

    bool operator==(const FrameShape&) const = default;
};

/// What only the GPU finds out: the chunks in view, and the pairs of a splat and a bin that it touches.
struct Load {
    std::uint64_t chunks = 0;
    std::uint64_t pairs = 0;

    bool fitsIn(const Load& capacity) const { return chunks <= capacity.chunks && pairs <= capacity.pairs; }
};

/// The memory that one view's passes hand to each other.
class WorkingSet {
public:
    WorkingSet(const gpu::Device& device, Ledger& ledger, const Tuning& tuning)
        : device_(device), ledger_(ledger), tuning_(tuning) {}

    /// Makes room for a frame of this shape, guessing at its load if the shape is new.
    void prepare(const FrameShape& shape);

    /// Grows toward a load that did not fit. Returns false if there is no memory to grow into.
    bool grow(const Load& wanted);

    const Load& capacity() const { return capacity_; }
    std::uint64_t bytesHeld() const;
    std::uint64_t bytesFor(const Load& load) const;

    /// Fills in the frame's capacities and the addresses of its arrays.
    void describe(shader::Frame& frame) const;

    /// The array that a field of the frame points to.
    using Field = std::uint64_t shader::Frame::*;
    const gpu::Buffer& buffer(Field field) const;

private:
    struct Array {
        Field field;
        std::uint64_t bytes;
        Ledger::Charge charge;
        gpu::Buffer buffer;
    };

    std::uint64_t maxPartials(const Load& load) const;
    std::vector<Array> arraysFor(const Load& load) const;
    Load affordable(const Load& needed, const Load& comfortable) const;
    void allocate(const Load& load);

    const gpu::Device& device_;
    Ledger& ledger_;
    Tuning tuning_;
    FrameShape shape_;
    Load capacity_;
    std::vector<Array> arrays_;
};

} // namespace stipple
