#pragma once

#include "core/ledger.hpp"
#include "gpu/commands.hpp"
#include "render/shared/frame.h"
#include "render/tuning.hpp"

#include <cstdint>
#include <vector>

namespace stipple::inline render {

/// The load is what only the GPU finds out: the splats in view, and the pairs of a splat and a bin that it
/// touches.
struct Load {
    std::uint64_t slots = 0;
    std::uint64_t pairs = 0;
};

/// The shape is what is known of a frame before it runs.
struct FrameShape {
    /// The counts are upper bounds, which follow the scene and not the camera.
    struct Counts {
        std::uint64_t instances = 0;
        std::uint64_t spans = 0;
        std::uint64_t chunks = 0;
        std::uint64_t slots = 0;

        bool operator==(const Counts&) const = default;
    } counts;

    struct Layout {
        /// No room is kept for more slots than this, or than the counts ask for.
        std::uint64_t budget = 0;

        std::uint64_t eyes = 1;
        std::uint64_t bins = 0; ///< This count and the next two are for one eye.
        std::uint64_t pyramidTiles = 0;
        std::uint64_t surfaceSamples = 0;
        bool depth = false;
        bool solves = false;
        bool pages = false;
        bool hasOccluders = false;
        bool mayHide = false;

        /// A frame that overflows is not drawn again, so it starts with more room.
        bool isFinal = false;

        bool operator==(const Layout&) const = default;
    } layout;

    /// No room is made for more slots than this until a frame asks for it.
    std::uint64_t likelySlots = UINT64_MAX;

    /// The guess at the frame's load is at least this.
    Load expected;
};

/// The working set is the memory that one view's passes hand to each other.
class WorkingSet {
public:
    WorkingSet(const gpu::Device& device, Ledger& ledger, const Tuning& tuning)
        : device_(device), ledger_(ledger), tuning_(tuning) {}

    /// From now on the working set leaves this much of the ceiling free, or else half of what it could do
    /// without.
    void leaveFree(std::uint64_t bytes) { leftFree_ = bytes; }

    /// Makes room for a frame of this shape, guessing at its load if the shape is new.
    void prepare(const FrameShape& shape);

    /// Has the next prepare() look again at how much room there is.
    void reconsider() { isInDoubt_ = true; }

    /// Gives back all its memory until the next prepare().
    void release() { arrays_.clear(); }

    /// Returns what prepare() would like to add to the bytes that it holds.
    std::uint64_t growthFor(const FrameShape& shape) const;

    /// Grows toward a load that did not fit. Where a budget can be lowered, slots may give way to pairs.
    /// Returns false if nothing helps. The arrays of the choosing passes keep their contents.
    bool grow(const Load& wanted);

    /// Takes slots back that gave way, if the last frame's load shows that many more would fit.
    void regain(const Load& last);

    /// Grows to hold `expected` if there is memory for that, and otherwise as grow() does.
    void growAhead(const Load& wanted, const Load& expected);

    const Load& capacity() const { return capacity_; }

    /// Returns the most that the device can draw in a frame, with any amount of memory.
    Load limits() const;

    std::uint64_t bytesHeld() const;
    std::uint64_t bytesFor(const Load& load) const;

    /// Fills in the frame's capacities and the addresses of its arrays. An empty one has none.
    void describe(shader::Frame& frame) const;

    /// Makes a frame that describe() has filled in into its second sweep.
    void describeRepair(shader::Frame& frame) const;

    void lendTo(gpu::Commands& commands) const;

    /// A Field names an array by the field of the frame that points to it.
    using Field = std::uint64_t shader::Frame::*;
    const gpu::Buffer& buffer(Field field) const;

private:
    struct Array {
        Field field;
        std::uint64_t bytes;
        Ledger::Charge charge;
        gpu::Buffer buffer;
    };

    FrameShape withRoom(const FrameShape& shape) const;
    bool suits(const FrameShape& roomy) const;
    std::uint64_t pairPlaces(const Load& load) const;
    std::uint64_t maxPartials(const Load& load) const;
    std::vector<Array> arraysFor(const Load& load) const;
    Load affordable(const Load& needed, const Load& comfortable) const;
    bool growToward(const Load& wanted, const Load& needed);
    void replaceArrays(const Load& load);
    void allocate(Load load);

    const gpu::Device& device_;
    Ledger& ledger_;
    Tuning tuning_;
    FrameShape shape_;
    Load capacity_;
    std::uint64_t leftFree_ = 0;
    bool isInDoubt_ = false;
    std::vector<Array> arrays_;
};

} // namespace stipple::inline render
