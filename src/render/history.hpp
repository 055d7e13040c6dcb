#pragma once

#include "core/ledger.hpp"
#include "gpu/commands.hpp"
#include "render/shared/frame.h"

#include <stipple/view.hpp>

#include <span>

namespace stipple::inline render {

/// Continuity says how a frame relates to the one before.
enum class Continuity {
    /// The frame's detail moves on from that of the previous frame.
    follows,
    /// The frame shows the same view again, and the previous one only tells it what is hidden.
    corrects,
    /// The same frame is drawn again because the working set was too small.
    repeats,
};

/// History is what a view carries from frame to frame, so that its detail changes smoothly and comes to rest.
class History {
public:
    History(const gpu::Device& device, Ledger& ledger) : device_(device), ledger_(ledger) {}

    /// Makes the next frame independent of earlier ones.
    void forget() { last_.reset(); }

    /// Makes room to remember this many chunks.
    void reserve(std::uint64_t chunks);

    /// Copies the old entries over if the buffer has grown. It must be called at the start of each frame.
    void record(gpu::Commands& commands);

    /// Returns the bytes that reserve() would allocate.
    std::uint64_t growthFor(std::uint64_t chunks) const;

    /// The choice of detail depends on these values alone.
    struct Circumstances {
        std::vector<Camera> cameras;
        std::uint64_t sceneRevision = 0;
        DetailOptions detail;
        DebugOptions debug;

        bool operator==(const Circumstances&) const = default;
    };

    /// Tells a frame what it can learn from the last, and remembers it in turn.
    void advance(shader::Frame& frame, Circumstances now, const glm::dvec3& origin, Continuity continuity);

private:
    const gpu::Device& device_;
    Ledger& ledger_;
    Ledger::Charge charge_;
    gpu::Buffer buffer_;
    std::optional<gpu::Buffer> outgrown_;

    std::optional<Circumstances> last_;
    std::uint64_t lastSurface_ = 0;
    std::uint32_t frames_ = 0;
    std::uint32_t stillFrames_ = 0;
};

} // namespace stipple::inline render
