#pragma once

#include <array>
#include <cstdint>

namespace stipple::viewer {

/// Finds the share of the window's width and height at which a device keeps up with a camera that moves.
class Resolution {
public:
    static constexpr double kTargetSeconds = 1.0 / 30;

    /// The scales are few, since each change of size costs the view its buffers and what it knew of the last
    /// frame.
    static constexpr std::array kScales{1.0, 0.7, 0.5, 0.35, 0.25};

    void noteFrame(double scale, double seconds);

    double scale() const { return scale_; }

    /// Most of a frame's time goes by its splats, so they must fall with its pixels. This is for a view that
    /// draws `whole` at full size, of which `uncut` heed no budget.
    std::uint64_t budget(std::uint64_t whole, std::uint64_t uncut) const;

private:
    double scale_ = 1;

    /// The last frame suggests that a picture of full size takes this many seconds.
    double lastEstimate_ = 0;
};

} // namespace stipple::viewer
