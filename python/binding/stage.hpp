#pragma once

#include <stipple/twins.hpp>
#include <stipple/view.hpp>

#include <memory>
#include <mutex>

namespace stipple::python {

struct Still {
    FrameStats stats;
    Image image;
    std::vector<float> layer;
    std::vector<float> depth;
};

/// A scene with one view of it, which threads take turns at. It knows nothing of Python.
class Stage {
public:
    struct Options {
        SceneOptions scene;
        ReadOptions read;
        std::optional<bool> antialiased;
    };

    /// Keeps the access options of `control`.
    Stage(const Device& device, const Options& options, const JobControl& control);

    void add(const std::string& source, const JobControl& control);
    void add(const Splats& splats, const JobControl& control);

    std::vector<Camera> orbit(const OrbitOptions& options, const JobControl& control);

    /// A repeatable still does not depend on those before it.
    Still draw(const Camera& camera, ViewOptions options, bool isRepeatable, const JobControl& control);

    /// Waits for the call in progress, and frees everything. Later calls throw.
    void close();

private:
    struct Parts {
        Scene scene;
        Twins twins;
        View view;
    };

    std::unique_lock<std::timed_mutex> takeTurn(const JobControl& control);

    Options options_;
    std::timed_mutex mutex_;
    std::unique_ptr<Parts> parts_;

    /// Whether any splats are paged, or are loaded later and so may be.
    bool mayPage_ = false;
};

} // namespace stipple::python
