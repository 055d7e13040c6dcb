#pragma once

#include <stipple/camera.hpp>
#include <stipple/detail.hpp>
#include <stipple/image.hpp>
#include <stipple/scene.hpp>
#include <stipple/shared_memory.hpp>
#include <stipple/stats.hpp>

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace stipple {

enum class SortKey {
    depth,     ///< Splats are sorted along the camera's axis, as trainers sort.
    distance,  ///< An order by distance survives a turn, which suits headsets and cube maps.
    automatic, ///< A stereo pair is sorted by distance, and any other frame by depth.
};

/// The filter says how splats that are small on the screen are drawn. docs/filter.md explains both.
enum class Filter {
    /// Near splats are drawn as they were trained, and distant ones as that picture would look if shrunk.
    automatic,
    /// Splats are drawn as the trainer draws them at every size, which makes distant ones too bold.
    trained,
};

/// A side of a pixel has at most this many samples.
inline constexpr int kMaxSupersample = 16;

enum class BlendSpace {
    display, ///< Colours are blended as they are stored, sRGB-encoded, as trainers blend them.
    linear,  ///< Each splat's colour is decoded first.
};

enum class ToneMap { none, reinhard, aces };

/// Hides splats by where their centres lie in the world, as a crop would remove them. Meshes stay whole.
struct Crop {
    std::optional<Bounds> box;
    std::optional<Sphere> sphere;

    /// These hide what is inside the shape, and not what is outside it.
    bool cutsBox = false;
    bool cutsSphere = false;

    bool operator==(const Crop&) const = default;
};

struct ViewOptions {
    /// The background is display-encoded red, green and blue, and straight alpha, each from 0 to 1.
    std::array<float, 4> background{0, 0, 0, 1};

    Filter filter = Filter::automatic;

    /// View::settle() draws a picture this many times as wide and high, in tiles, and averages it down. Each
    /// tile has the whole budget. Frames of View::draw() always have one sample in each pixel.
    int supersample = 1;

    SortKey sortKey = SortKey::automatic;
    BlendSpace blendSpace = BlendSpace::display;

    /// With a tone map the splats join the background in linear light, and the result is mapped once.
    ToneMap toneMap = ToneMap::none;

    /// Maps only what is behind the splats, since a capture has been through its camera's tone map already.
    bool keepCaptureTones = false;

    /// The light in the viewer's room has this colour, if known. It is a gain for the entities that take it.
    std::optional<std::array<float, 3>> roomTint;

    DetailOptions detail;
    DebugOptions debug;

    /// These make the view also keep what View::layer() and View::depth() return.
    bool keepLayer = false;
    bool keepDepth = false;

    /// Fills in FrameStats::stages. Timing them makes the frame a little slower.
    bool timeStages = false;

    /// Fills in FrameStats::overdraw, which slows the frame too.
    bool countSamples = false;

    /// A still that lacks splats is a warning to JobControl::onWarning, and not an error.
    bool allowLoss = false;

    /// Each call of draw() stands for this much time. A change of detail fades over about half a second of
    /// it. Set it to the last frame's duration for fades that keep to the clock, or leave it fixed for frames
    /// that are the same in every run.
    float frameSeconds = 1.0F / 60;

    /// Adds the background to the layer's colour, as trainers do, in the display's encoding. Coverage stays
    /// that of the splats.
    bool layerOverBackground = false;

    Crop crop;

    /// The view draws this moment, in seconds. Each entity's clock turns it into a moment of its clip. While
    /// it moves on from one call of draw() to the next, clips are fetched ahead of it.
    double time = 0;

    bool operator==(const ViewOptions&) const = default;
};

/// An eye is a camera and the depth of the opaque surfaces that hide splats from it.
struct Eye {
    Eye(Camera lens, std::span<const float> opaqueDepth = {})
        : camera(std::move(lens)), occluders(opaqueDepth) {}

    Camera camera;

    /// The span is empty, or holds for each pixel the depth of the nearest opaque surface along the camera's
    /// axis: 0 or infinity where there is none. The depths belong to this frame, so nothing that comes into
    /// view is ever late.
    std::span<const float> occluders;
};

/// A pick tells what lies under a pixel.
struct Pick {
    Entity entity{};

    /// The position is in the world, and the depth is along the camera's axis.
    Vec3 position{};
    double depth = 0;

    bool isMesh = false;
};

/// Draws a scene into pictures that it keeps on the GPU. Views share the scene's splats and make their own
/// choices of detail. Each may be used from a thread of its own, one call at a time.
class View {
public:
    explicit View(const Scene& scene, const ViewOptions& options = {});
    ~View();
    View(View&&) noexcept;
    View& operator=(View&&) noexcept;

    const ViewOptions& options() const;
    void setOptions(const ViewOptions& options);

    /// Draws the next frame of a sequence with what has been loaded, and asks for what it lacks. Detail moves
    /// smoothly on from the last frame's.
    FrameStats draw(const Eye& eye);

    /// Draws a stereo pair from one cull and one budget. The cameras must have the same size, projection and
    /// near plane. Both pictures take their order and view-dependent colour from the point between them.
    FrameStats draw(const Eye& left, const Eye& right);

    /// Draws a still: waits for the data that it needs, and goes straight to the detail that it should have.
    /// Earlier frames matter only through what they have paged in. Where memory is short, cooked and
    /// streamed splats are drawn coarser. Throws if splats find no room even so, or if something that it
    /// needs cannot be read; unless that is a whole tier, the picture of the rest is there all the same.
    FrameStats settle(const Eye& eye, const JobControl& control = {});
    FrameStats settle(const Eye& left, const Eye& right, const JobControl& control = {});

    /// Has the next frames drawn straight into shared memory. Each is complete there when its call returns. A
    /// layer or depth is drawn only if the options keep it, and a supersampled still cannot be drawn so.
    void setTargets(const PictureTargets& targets);

    /// Tells the view that the next frame does not follow from the last, so nothing is faded.
    void cut();

    /// Unloads the streamed entities and tiles that a first still from there would not show, whatever other
    /// views want. Before settle(), it makes their coming and going independent of earlier cameras.
    void unloadLeftovers(const Camera& camera);

    /// Returns the last frame, with its meshes, over the background. `eye` is 1 for the right picture of a
    /// pair.
    Image image(int eye = 0) const;

    /// Returns the last frame's splats alone, four floats a pixel: premultiplied colour in the blend space,
    /// which may exceed 1, and coverage.
    std::vector<float> layer(int eye = 0) const;

    /// Returns the last frame's depth along the camera's axis: the mean over the splats' centres, weighted as
    /// their colours are, or 0 where nothing was drawn.
    std::vector<float> depth(int eye = 0) const;

    /// Returns the splat by which half of a pixel's light was used up in the last frame, or else the mesh or
    /// shell. Throws after a supersampled still or a panorama, which leave no frame on the GPU.
    std::optional<Pick> pick(int x, int y, int eye = 0) const;

private:
    struct State;

    std::unique_ptr<State> state_;
};

} // namespace stipple
