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

    /// Whether each of the two pictures is all of one colour.
    std::array<bool, 2> isBlank{};

    /// Two blank pictures are alike, and say nothing of their sources.
    bool counts() const { return !isBlank[0] || !isBlank[1]; }
};

std::string statsJson(const std::string& device, const std::vector<SavedFrame>& frames);
std::string timingsJson(const std::string& device, const std::vector<Timing>& views);
std::string scoresJson(const Likeness& overall, const std::vector<Score>& views);

} // namespace stipple::cli
