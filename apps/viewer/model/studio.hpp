#pragma once

#include "cli/draw.hpp"
#include "viewer/model/document.hpp"
#include "viewer/model/notices.hpp"
#include "viewer/model/picture.hpp"
#include "viewer/model/worker.hpp"

namespace stipple::viewer {

/// A shot is what one view is to draw.
struct Shot {
    Camera camera;
    ViewOptions options;

    /// While culling is frozen, it uses this camera.
    std::optional<Camera> frozenCamera;

    bool operator==(const Shot&) const = default;
};

/// A request asks for one picture, or for two that stand side by side.
struct Request {
    std::vector<Shot> shots;

    /// A separation turns a single shot into a stereo pair.
    std::optional<double> eyeSeparation;

    bool operator==(const Request&) const = default;
};

struct Frame {
    std::vector<std::shared_ptr<const Picture>> pictures;

    /// Each shot has one entry.
    std::vector<FrameStats> stats;

    MemoryUse memory;
    std::uint64_t bytesRead = 0;
    std::optional<Clip> timeline;

    /// The time covers drawing the pictures, and reading them back where that is needed.
    double seconds = 0;

    /// A frame is settled if the same request would give the same pictures.
    bool isSettled = true;

    /// A frame waits for data if only more data would change its pictures.
    bool waitsForData = true;
};

/// A studio owns a scene, and the thread that draws it and changes its entities. No call waits for that
/// thread.
class Studio {
public:
    /// `onResult` is called on that thread when a future has become ready. `screenGpu` can show pictures that
    /// stay in its memory.
    Studio(const Device& device, const std::optional<GpuId>& screenGpu, cli::DrawArguments arguments,
           const JobControl& control, Notices& notices, std::function<void()> onResult);

    /// Any thread may load into the scene.
    const Scene& scene() const { return scene_; }

    /// Makes the items' entities look as the items say.
    std::future<void> apply(std::vector<Item> items);
    void remove(std::vector<Item> items);

    /// The next frame waits until all that it shows has arrived, so that the picture does not turn coarse.
    void replaceSplats(Entity entity, const Asset& asset);

    /// Shows splats that are no part of the document, in place of any earlier ones.
    void setOverlay(std::optional<Asset> asset);

    std::future<Frame> draw(Request request);

    /// Picks in a picture of the last frame, at these shares of its width and height.
    std::future<std::optional<Pick>> pick(std::size_t picture, double x, double y);

private:
    void applyNow(const Item& item, const Piece& piece);
    void release(Entity twin);
    std::shared_ptr<const SharedMemory> freeMemory(std::uint64_t bytes);
    Frame drawNow(const Request& request);

    cli::DrawArguments arguments_;
    Notices& notices_;
    Scene scene_;
    Twins twins_;

    /// `twins_` was given this link and this opacity scale for each entity.
    std::map<Entity, std::pair<SplatLink, float>> links_;
    std::optional<Entity> overlay_;
    std::vector<View> views_;
    std::vector<Size> pictureSizes_;

    /// This is set if pictures stay on the GPU.
    std::optional<Device> sharingDevice_;
    std::vector<std::shared_ptr<const SharedMemory>> memories_;

    bool settlesNext_ = false;
    double drawnAt_ = 0;
    double frameSeconds_ = 0;
    Worker worker_;
};

/// Returns the pictures side by side, each as `render` would draw it. Waits for the data that they need.
Image drawStill(const Scene& scene, const Request& request, const JobControl& control);

} // namespace stipple::viewer
