#pragma once

#include "cuda.hpp"

#include <stipple/orthophoto.hpp>
#include <stipple/twins.hpp>
#include <stipple/view.hpp>

#include <memory>
#include <mutex>

namespace stipple::python {

/// A shoot says what is asked of a batch, whose cameras all have one size. The view's options say whether it
/// has layers and depths.
struct Shoot {
    std::vector<Camera> cameras;

    /// Each camera has one time.
    std::vector<double> times;

    ViewOptions options;
    bool hasImages = true;

    /// A repeatable still does not depend on those before it.
    bool isRepeatable = false;

    bool isForCuda = false;
};

/// Each kind of picture follows the cameras' order, and is empty unless it was asked for.
struct Stills {
    std::vector<FrameStats> stats;
    std::vector<std::uint8_t> images;
    std::vector<float> layers;
    std::vector<float> depths;

    /// For CUDA, these buffers take the place of `images`, `layers` and `depths`.
    std::vector<std::shared_ptr<const CudaMemory>> onGpu;
};

/// A stage holds a scene and its view, which threads take turns at. It knows nothing of Python.
class Stage {
public:
    struct Options {
        SceneOptions scene;
        ReadOptions read;
        std::optional<bool> antialiased;
    };

    /// Keeps the access options of `control`.
    Stage(const Device& device, const Options& options, const JobControl& control);

    /// `clock` turns the view's time into the source's, to which a scene file's own clocks then apply.
    void add(const std::string& source, const EntityClock& clock, const JobControl& control);
    void add(const Splats& splats, const EntityClock& clock, const JobControl& control);

    std::optional<Clip> timeline(const JobControl& control);

    FirstView firstView(const OrbitOptions& options, const JobControl& control);
    Camera topDown(double pixelSize, const std::optional<Vec3>& up, const OrthophotoFiles& files,
                   const ViewOptions& options, const JobControl& control);
    std::vector<Camera> orbit(const OrbitOptions& options, const JobControl& control);

    Stills draw(Shoot shoot, const JobControl& control);

    /// Waits for the call in progress, and frees everything. Later calls throw.
    void close();

private:
    struct Parts {
        Scene scene;
        Twins twins;
        View view;
        std::shared_ptr<CudaPool> cuda;
        std::optional<View> secondView;
    };

    std::unique_lock<std::timed_mutex> takeTurn(const JobControl& control);
    void drawOne(View& view, const Shoot& shoot, std::size_t index, Stills& stills,
                 const JobControl& control);

    /// Draws all but the first camera with two views on two threads, so that the GPU draws for one while the
    /// other records or downloads. Returns false if memory is short, or if a camera changes what is loaded.
    bool drawRestOverlapped(const Shoot& shoot, Stills& stills, const JobControl& control);

    Options options_;
    std::timed_mutex mutex_;
    std::unique_ptr<Parts> parts_;

    /// This is true if any splats are paged, or are loaded later and so may be.
    bool mayPage_ = false;
};

} // namespace stipple::python
