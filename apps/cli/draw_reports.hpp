#pragma once

#include <stipple/image.hpp>
#include <stipple/view.hpp>

#include <algorithm>
#include <string>
#include <vector>

// This header declares the JSON reports of the drawing commands. Scripts rely on their keys.

namespace stipple::cli {

/// A timing holds the medians over one camera's frames.
struct Timing {
    std::string name;
    FrameStats stats;
    double wallMs = 0;

    /// `stats.overdraw` would be this if opaque pixels went on taking splats.
    std::optional<OverdrawStats> withoutStop;
};

struct SavedFrame {
    FrameStats stats;
    std::uint64_t bytesRead = 0;

    /// The time is set only in a scene that moves.
    std::optional<double> time;
};

struct Score {
    std::string name;
    Likeness likeness;

    /// A picture is blank if it is all of one colour.
    std::array<bool, 2> isBlank{};

    /// The time is set only if either source moves.
    std::optional<double> time;

    /// Two blank pictures are alike, and say nothing of their sources.
    bool counts() const { return !isBlank[0] || !isBlank[1]; }
};

/// A spread gives the middle and the upper end of some measurements.
struct Spread {
    /// `values` must not be empty.
    static Spread of(std::vector<double> values);

    double median = 0;
    double percentile99 = 0;
    double most = 0;
};

/// A playback records what happened while a scene was played against the wall clock.
struct Playback {
    struct Frame {
        double time = 0;
        double gpuMs = 0;
        double wallMs = 0;
        std::uint64_t drawn = 0;
        double bufferedSeconds = 0;
        double detailedSeconds = 0;

        /// A late frame shows an earlier moment of some clip, and a frame with holes lacks part of the scene.
        bool isLate = false;
        bool isEmpty = false;
        bool hasHoles = false;
    };

    struct Memory {
        double time = 0;
        std::uint64_t gpuBytes = 0;
        std::uint64_t processBytes = 0;
    };

    struct Picture {
        std::string path;
        std::size_t frame = 0;
        std::size_t camera = 0;
    };

    template <typename Value>
    Spread spreadOf(Value Frame::* member) const {
        std::vector<double> values;
        for (const Frame& frame : frames)
            values.push_back(static_cast<double>(frame.*member));
        return Spread::of(std::move(values));
    }

    std::size_t countOf(bool Frame::* member) const { return std::ranges::count(frames, true, member); }

    double seconds = 0;
    double framesPerSecond = 0;

    /// A frame is skipped if it was never begun, because an earlier one took too long.
    std::uint64_t skippedFrames = 0;

    /// The first picture settles before the clock starts, and the other figures leave it out.
    double firstPictureMs = 0;
    std::uint64_t firstPictureBytes = 0;
    std::uint64_t bytesRead = 0;

    std::vector<Frame> frames;
    std::vector<Memory> memory;
    std::vector<Picture> pictures;
};

std::string statsJson(const std::string& device, const std::vector<SavedFrame>& frames);
std::string timingsJson(const std::string& device, const std::vector<Timing>& views);
std::string playbackJson(const std::string& device, const Playback& playback);
std::string scoresJson(const Likeness& overall, const std::vector<Score>& views);

} // namespace stipple::cli
