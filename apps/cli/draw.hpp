#pragma once

#include "console.hpp"

#include <stipple/twins.hpp>
#include <stipple/view.hpp>

#include <optional>
#include <string>
#include <vector>

// This header declares the commands that draw. Their flags are in draw_commands.cpp.

namespace stipple::cli {

struct DrawArguments {
    /// Returns the rate of films and camera paths.
    double framesPerSecond() const { return fps.value_or(30); }

    std::vector<std::string> sources;
    DeviceOptions device;
    SceneOptions scene;
    ReadOptions read;
    ViewOptions view;

    /// If a separation is set, stereo pairs are drawn with the eyes this far apart.
    std::optional<double> eyeSeparation;

    bool printsProfile = false;

    /// A picture that may lie on its side is worth a warning, but a time or a score is not.
    bool tellsDoubt = false;

    /// With --json, standard output holds one JSON object and nothing else.
    bool json = false;

    bool overwrite = false;

    std::string camerasPath;
    std::optional<int> orbit;
    std::optional<std::array<int, 2>> size;
    std::optional<double> nearPlane;
    std::optional<Vec3> up;
    std::optional<Vec3> eye;
    std::optional<Vec3> target;
    std::optional<double> fieldOfView;
    std::optional<double> orthographicHeight;

    /// These are set only if they were given. The time is on the view's clock, so entities' clocks apply to
    /// it.
    std::optional<double> time;
    std::optional<double> fps;

    std::optional<bool> antialiased;
    float exposureEv = 0;
    std::optional<float> filterVariance;
};

struct RenderArguments : DrawArguments {
    std::string out;
    std::string statsPath;
    std::string depthPath;
    bool live = false;
    bool isPanorama = false;

    /// An orthophoto is drawn if this is set, and its pixels have this size.
    std::optional<double> topDown;

    /// The speed is the seconds of a clip that pass in one second of frames.
    std::optional<double> speed;
};

struct BenchArguments : DrawArguments {
    int frames = 31;
    bool live = false;
    bool samples = false;

    /// If this is set, the scene is played against the wall clock for this many seconds.
    std::optional<double> playSeconds;

    /// If a path is given, `pictures` of the frames that are played are saved there.
    std::string out;
    int pictures = 10;
};

struct CompareArguments : DrawArguments {
    std::string differencePath;
};

struct ViewArguments : DrawArguments {
    /// The two members after this apply only to a headset.
    bool isInHeadset = false;

    std::optional<double> unitsPerMetre;

    /// The last pair of pictures is saved here, and their cameras beside it.
    std::string out;
};

struct DemoArguments : DrawArguments {
    /// Without an output path the scene is shown in a window, if there can be one.
    std::string out;
};

void render(const RenderArguments& arguments, Console& console);
void bench(const BenchArguments& arguments, Console& console);
void benchPlayback(const BenchArguments& arguments, Console& console);
void compare(const CompareArguments& arguments, Console& console);
void demo(const DemoArguments& arguments, Console& console);
void view(const ViewArguments& arguments, Console& console);

/// Writes the demo's scene, and returns its path.
std::string cookDemo(const std::string& path, const JobControl& control, bool overwrite);

/// Returns false, having done nothing, if there can be no window.
bool showDemo(const DrawArguments& arguments, Console& console);

// The commands that draw share what follows.

enum class FrameKind {
    still, ///< A still is drawn with all loads done and all fades over.
    live,  ///< A live frame is the next one that a player would see at 60 a second.
};

struct Stage {
    /// Swaps the twins for a picture from this camera.
    void prepare(const Camera& camera, FrameKind kind);

    Scene scene;
    Twins twins{scene};

    /// This is true if anything is loaded only while a camera is near.
    bool streamsEntities = false;
};

void applyEntityFlags(EntityOptions& options, const DrawArguments& arguments);
void applyLensFlags(Camera& camera, const DrawArguments& arguments);

Stage loadStage(const Device& device, const std::vector<std::string>& sources, FrameKind kind,
                const DrawArguments& arguments, Console& console);

/// Returns the cameras of the file, if one was named, with the flags applied. Call it before the scene is
/// loaded, so that a mistake in the file costs no wait. A camera path gives one camera for each frame.
std::vector<Camera> namedCameras(const DrawArguments& arguments, Console& console);

/// Returns what namedCameras() does, but leaves a camera path as it is stored.
std::vector<Camera> storedCameras(const DrawArguments& arguments, const JobControl& control);

/// Returns the scene's first view, as --eye and --target change it. `options` gets the start camera if they
/// do.
FirstView firstViewOf(const Scene& scene, OrbitOptions& options, const DrawArguments& arguments,
                      const JobControl& control);

/// Returns cameras around the scene: as many as --orbit says, or else `count`. If that is 1 too, it is the
/// first view.
std::vector<Camera> automaticCameras(const Scene& scene, const DrawArguments& arguments, int count,
                                     Console& console);

/// Returns what to tell the user about an up that may be wrong.
std::string doubtAbout(const Vec3& up);

/// Warns that one moment stands for the whole of a scene that moves, unless --time chose that moment.
void tellMoment(const Scene& scene, const DrawArguments& arguments, Console& console);

void setTime(View& view, double seconds);

/// Draws a picture or, with the eyes some way apart, a pair.
FrameStats drawOnce(View& view, const Camera& camera, FrameKind kind, std::optional<double> eyeSeparation,
                    const JobControl& control = {});

/// Calls drawOnce() as the flags ask. A still that lacks splats is an error unless the view allows loss, and
/// so is a live frame at full quality.
FrameStats drawChecked(View& view, const Camera& camera, FrameKind kind, const DrawArguments& arguments,
                       Console& console);

/// Draws live frames for long enough that a GPU leaves its idle clocks.
void warmUp(View& view, const Camera& camera, const BenchArguments& arguments, Console& console);

/// Returns whether the frame shows neither splats nor meshes.
bool isBlank(const FrameStats& frame);

/// The two images must have the same size.
Image sideBySide(const Image& left, const Image& right);

/// Returns the picture that was last drawn. A stereo pair is set side by side.
Image pictureOf(const View& view, const DrawArguments& arguments);

/// Returns whether a path or a URL names a picture, and not a folder.
bool namesPicture(const std::string& path);

/// The pictures of a command go into one file, a folder, or files that a pattern such as %05d.jpg names.
class PicturePaths {
public:
    /// Throws unless `path` can take `count` pictures. Those in a folder get `ending`.
    PicturePaths(const std::string& path, std::size_t count, const std::string& ending = ".png");

    bool isNumbered() const { return digits_ > 0; }
    std::string operator[](std::size_t index) const;

private:
    std::string before_;
    int digits_ = 0;
    std::string after_;
};

std::string nameOf(const Camera& camera, std::size_t index);

} // namespace stipple::cli
