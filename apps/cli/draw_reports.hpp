#pragma once

#include <stipple/image.hpp>
#include <stipple/view.hpp>

#include <string>
#include <vector>

// The JSON that the drawing commands write. Scripts rely on these keys.

namespace stipple::cli {

/// Medians over a camera's frames.
struct Timing {
    std::string name;
    FrameStats stats;
    double wallMs = 0;

    /// What `stats.overdraw` would be if opaque pixels went on taking splats.
    std::optional<OverdrawStats> withoutStop;
};

struct SavedFrame {
    FrameStats stats;
    std::uint64_t bytesRead = 0;
};

struct Score {
    std::string name;
    Likeness likeness;
};

std::string statsJson(const std::string& device, const std::vector<SavedFrame>& frames);
std::string timingsJson(const std::string& device, const std::vector<Timing>& views);
std::string scoresJson(const Likeness& overall, const std::vector<Score>& views);

} // namespace stipple::cli
