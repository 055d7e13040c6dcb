#include "core/fail.hpp"
#include "render/renderer.hpp"
#include "scene/scene_state.hpp"

#include <stipple/view.hpp>

namespace stipple {

struct View::State {
    explicit State(const Scene& seen)
        : scene(seen.state_), renderer(*scene->memory->device, scene->memory->ledger,
                                       Tuning::forDevice(scene->memory->device->traits())) {}

    std::shared_ptr<Scene::State> scene;
    Renderer renderer;
    ViewOptions options;
};

View::View(const Scene& scene, const ViewOptions& options) : state_(std::make_unique<State>(scene)) {
    setOptions(options);
}

View::~View() = default;
View::View(View&&) noexcept = default;
View& View::operator=(View&&) noexcept = default;

const ViewOptions& View::options() const {
    return state_->options;
}

void View::setOptions(const ViewOptions& options) {
    for (const float value : options.background)
        if (!(value >= 0 && value <= 1))
            fail(ErrorKind::invalidArgument, "a background's values must be 0 to 1, not {}", value);
    state_->options = options;
}

FrameStats View::draw(const Camera& camera) {
    return state_->renderer.draw(state_->scene->placements(), camera, state_->options);
}

Image View::image() const {
    return state_->renderer.image();
}

std::vector<float> View::layer() const {
    return state_->renderer.layer();
}

std::vector<float> View::depth() const {
    return state_->renderer.depth();
}

} // namespace stipple
