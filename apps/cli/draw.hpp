#pragma once

#include "console.hpp"

#include <stipple/twins.hpp>
#include <stipple/view.hpp>

#include <optional>
#include <string>
#include <vector>

// The commands that draw, apart from their flags.

namespace stipple::cli {

struct DrawArguments {
    std::vector<std::string> sources;
    DeviceOptions device;
    SceneOptions scene;
    ReadOptions read;
    ViewOptions view;

    /// Draws stereo pairs, with the eyes this far apart.
    std::optional<double> eyeSeparation;

    bool printsProfile = false;

    /// Then standard output holds one JSON object and nothing else.
    bool json = false;

    bool overwrite = false;

    std::string camerasPath;
    std::optional<int> orbit;
    std::optional<std::array<int, 2>> size;
    std::optional<double> nearPlane;
    std::optional<Vec3> up;
    std::optional<double> fieldOfView;
    std::optional<double> orthographicHeight;

    std::optional<bool> antialiased;
    float exposureEv = 0;
    std::optional<float> filterVariance;
};

struct RenderArguments : DrawArguments {
    std::string out;
    std::string statsPath;
    bool live = false;
};

struct BenchArguments : DrawArguments {
    int frames = 31;
    bool live = false;
    bool samples = false;
};

struct CompareArguments : DrawArguments {
    std::string differencePath;
};

struct DemoArguments : DrawArguments {
    /// Without one the scene is shown in a window, if there can be one.
    std::string out;
};

void render(const RenderArguments& arguments, Console& console);
void bench(const BenchArguments& arguments, Console& console);
void compare(const CompareArguments& arguments, Console& console);
void demo(const DemoArguments& arguments, Console& console);
void view(const DrawArguments& arguments, Console& console);

/// Returns false, having done nothing, if there can be no window.
bool showDemo(const DrawArguments& arguments, Console& console);

// What they share.

enum class Moment {
    still, ///< With all loads done and fades over.
    live,  ///< The next frame, as a player would see it at 60 a second.
};

struct Stage {
    /// Swaps the twins for a picture from this camera.
    void prepare(const Camera& camera, Moment moment);

    Scene scene;
    Twins twins{scene};

    /// Whether anything is loaded only while a camera is near.
    bool streamsEntities = false;
};

void applyEntityFlags(EntityOptions& options, const DrawArguments& arguments);
void applyLensFlags(Camera& camera, const DrawArguments& arguments);

Stage loadStage(const Device& device, const std::vector<std::string>& sources, Moment moment,
                const DrawArguments& arguments, Console& console);

/// The cameras of the file, if one was named, with the flags applied. Read before the scene, so that a
/// mistake in it costs no wait.
std::vector<Camera> namedCameras(const DrawArguments& arguments, Console& console);

/// Cameras around the scene: as many as --orbit says, or else `count`.
std::vector<Camera> automaticCameras(const Scene& scene, const DrawArguments& arguments, int count);

/// Draws a picture or, with the eyes some way apart, a pair.
FrameStats drawOnce(View& view, const Camera& camera, Moment moment, std::optional<double> eyeSeparation,
                    const JobControl& control = {});

/// The same by the flags. A still that lacks splats is an error unless the view allows loss, and so is a live
/// frame at full quality.
FrameStats drawChecked(View& view, const Camera& camera, Moment moment, const DrawArguments& arguments,
                       Console& console);

/// They must have one size.
Image sideBySide(const Image& left, const Image& right);

/// What was last drawn. A pair is set side by side.
Image pictureOf(const View& view, const DrawArguments& arguments);

bool namesPng(const std::string& path);

/// `path` itself if it names a PNG, or else the numbered picture in that folder.
std::string picturePath(const std::string& path, std::size_t index);

/// Throws unless `path` can take `count` pictures.
void requireRoomForPictures(const std::string& path, std::size_t count);

std::string nameOf(const Camera& camera, std::size_t index);

} // namespace stipple::cli
