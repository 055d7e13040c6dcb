#include "core/bake.hpp"
#include "core/camera.hpp"
#include "core/fail.hpp"
#include "core/subject.hpp"
#include "scene/scene_state.hpp"
#include "select/framing.hpp"

#include <algorithm>

namespace stipple {
namespace {

constexpr double kFramingSamples = 16384;
constexpr int kMaxOrbitCameras = 100'000;

struct SceneOutline : Outline {
    std::optional<Vec3> up;
};

SceneOutline outlineOf(std::span<const Roster::Member* const> members) {
    const auto splatsOf = [](const Roster::Member* member) {
        return member->placement->isDrawn() ? static_cast<double>(member->asset->tiers().front().splats) : 0;
    };
    double total = 0;
    for (const Roster::Member* member : members)
        total += splatsOf(member);

    SceneOutline scene;
    for (const Roster::Member* member : members) {
        if (splatsOf(member) == 0)
            continue;
        const Placement& placement = *member->placement;
        const Transform toWorld = placement.toWorld();
        const Outline& outline = placement.asset().outline();
        const double share = splatsOf(member) / total;
        const std::size_t count =
            std::clamp<std::size_t>(std::lround(share * kFramingSamples), 1, outline.centres.size());
        for (std::size_t i = 0; i < count; ++i)
            scene.centres.push_back(
                toWorld.apply(outline.centres[(2 * i + 1) * outline.centres.size() / (2 * count)]));
        scene.typicalReach += share * outline.typicalReach * placement.stretch();
        if (!scene.up)
            scene.up = turnedUp(placement.asset().facts().up, toWorld);
    }
    return scene;
}

} // namespace

std::vector<Camera> Scene::orbit(const OrbitOptions& options) const {
    if (options.count < 1 || options.count > kMaxOrbitCameras)
        fail(ErrorKind::invalidArgument, "an orbit has 1 to {} cameras, not {}", kMaxOrbitCameras,
             options.count);
    if (options.up && !std::isnormal(glm::length(toGlm(*options.up))))
        fail(ErrorKind::invalidArgument, "the up direction must be finite and not zero");
    Camera lens{.width = options.width, .height = options.height};
    lens.setFieldOfView(options.verticalDegrees);
    if (const std::optional<std::string> fault = faultOf(lens))
        fail(ErrorKind::invalidArgument, "the camera is unusable: {}", *fault);

    std::unique_lock lock(state_->entities->mutex);
    const SceneOutline outline = outlineOf(state_->entities->roster.inDrawOrder());
    lock.unlock();
    return orbitAround(outline.centres, outline.typicalReach,
                       options.up ? *options.up : estimateUp(outline.centres, outline.up), lens,
                       options.count);
}

} // namespace stipple
