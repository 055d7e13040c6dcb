#pragma once

#include <stipple/publish.hpp>
#include <stipple/scene_file.hpp>
#include <stipple/view.hpp>

namespace stipple::viewer {

/// A trimming says what is done to the splats on their way out of the viewer.
struct Trimming {
    Crop crop;
    bool cleans = false;
    bool standsUpright = false;
};

/// A delivery is a run of `stipple convert` or `stipple publish`, which the viewer does itself and also
/// spells out as a command line.
struct Delivery {
    void trimBy(const Trimming& trimming);

    /// The command line writes the same bytes as run().
    std::string commandLine() const;

    ConvertReport run(const JobControl& control) const;

    std::vector<std::string> sources;

    /// If the scene is not as its sources have it, this is written first, to the one source.
    std::optional<SceneFile> scene;

    std::string output;
    bool publishes = false;
    PublishOptions options;
};

/// Returns what cleaning would remove, in a signal colour and no smaller than `leastSize`. The delivery's
/// output is ignored.
Splats markedFloaters(Delivery delivery, double leastSize, const JobControl& control);

} // namespace stipple::viewer
