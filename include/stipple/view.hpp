#pragma once

#include <stipple/camera.hpp>
#include <stipple/image.hpp>
#include <stipple/scene.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace stipple {

enum class SortKey {
    depth,    ///< Along the camera's axis, as trainers sort.
    distance, ///< From the camera. The order survives a turn, which suits headsets and cube maps.
};

enum class BlendSpace {
    display, ///< Colours are blended as they are stored, sRGB-encoded, as trainers blend them.
    linear,  ///< Each splat's colour is decoded first.
};

struct ViewOptions {
    /// Display-encoded red, green and blue, and straight alpha, each from 0 to 1.
    std::array<float, 4> background{0, 0, 0, 1};

    SortKey sortKey = SortKey::depth;
    BlendSpace blendSpace = BlendSpace::display;

    /// Also keep what View::layer() and View::depth() return.
    bool keepLayer = false;
    bool keepDepth = false;

    /// Fill in FrameStats::stages. Timing them makes the frame a little slower.
    bool timeStages = false;
};

struct FrameStats {
    struct Stage {
        std::string name;
        double gpuMs = 0;
    };

    /// Splats that were found to touch the picture.
    std::uint64_t drawn = 0;

    /// Splats left out of some or all of the picture for lack of memory. The picture is right only if this is
    /// 0.
    std::uint64_t overflow = 0;

    /// GPU memory held by the scene and all its views, their pictures apart.
    std::uint64_t gpuBytes = 0;

    /// After an overflow, about what `gpuBytes` would have to be; otherwise 0.
    std::uint64_t wantedBytes = 0;

    double gpuMs = 0;

    /// In the order they ran. Names may change between releases.
    std::vector<Stage> stages;
};

/// Draws a scene into pictures that it keeps on the GPU. The same scene and camera give the same bytes.
class View {
public:
    explicit View(const Scene& scene, const ViewOptions& options = {});
    ~View();
    View(View&&) noexcept;
    View& operator=(View&&) noexcept;

    const ViewOptions& options() const;
    void setOptions(const ViewOptions& options);

    /// Draws one frame and waits for it.
    FrameStats draw(const Camera& camera);

    /// The last frame over the background.
    Image image() const;

    /// The last frame's splats alone, four floats a pixel: premultiplied colour in the blend space, which may
    /// exceed 1, and coverage.
    std::vector<float> layer() const;

    /// The last frame's depth along the camera's axis: the mean over the splats' centres, weighted as their
    /// colours are, or 0 where nothing was drawn.
    std::vector<float> depth() const;

private:
    struct State;

    std::unique_ptr<State> state_;
};

} // namespace stipple
