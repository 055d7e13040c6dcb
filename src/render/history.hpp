#pragma once

#include "core/ledger.hpp"
#include "gpu/commands.hpp"
#include "render/shared/frame.h"

#include <stipple/view.hpp>

#include <span>

namespace stipple::inline render {

/// How a frame relates to the one before.
enum class Continuity {
    /// Detail moves on from it.
    follows,
    /// It is the same view, and only tells what is hidden.
    corrects,
    /// It is the same frame, drawn again because the working set was too small.
    repeats,
};

/// What a view carries from frame to frame, so that its detail changes smoothly and comes to rest.
class History {
public:
    History(const gpu::Device& device, Ledger& ledger) : device_(device), ledger_(ledger) {}

    /// The next frame stands by itself.
    void forget() { last_.reset(); }

    /// Makes room to remember this many chunks.
    void reserve(std::uint64_t chunks);

    /// At the start of each frame: carries over what it knew before it grew.
    void record(gpu::Commands& commands);

    /// What that would allocate.
    std::uint64_t growthFor(std::uint64_t chunks) const;

    /// All that the choice of detail depends on.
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
