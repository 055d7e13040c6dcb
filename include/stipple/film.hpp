#pragma once

#include <stipple/image.hpp>

#include <memory>

namespace stipple {

/// Whether a Film can be written to this name: it ends in .mp4 or .webm.
bool namesFilm(const std::string& path);

/// Writes pictures as H.264 in MP4 or VP9 in WebM, through the `ffmpeg` program on the PATH. The file appears
/// only when finish() returns.
class Film {
public:
    struct Options {
        double framesPerSecond = 30;
        OutputOptions output;
    };

    /// Throws at once if the file is protected, or there is no ffmpeg.
    Film(const std::string& path, const Options& options, const JobControl& control = {});
    ~Film();
    Film(Film&&) noexcept;
    Film& operator=(Film&&) noexcept;

    /// All frames have the size of the first, and are shown on black. Players need even sides, so an odd one
    /// gains a pixel.
    void add(const Image& frame);

    void finish();

private:
    struct State;

    std::unique_ptr<State> state_;
};

} // namespace stipple
