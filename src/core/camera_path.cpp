// Catmull and Rom, A Class of Local Interpolating Splines, 1974.

#include "core/camera.hpp"
#include "core/fail.hpp"

#include <algorithm>

namespace stipple {
namespace {

constexpr double kMaxFrames = 1'000'000;

/// Returns the weights of four points in a row, for the place `t` of the way from the second to the third.
std::array<double, 4> weightsAt(double t) {
    const double s = 1 - t;
    return {-t * s * s / 2, s * (1 + t - 1.5 * t * t), t * (1 + s - 1.5 * s * s), -s * t * t / 2};
}

double timeOf(const Camera& keyframe) {
    return keyframe.keyframeSeconds.value_or(NAN);
}

void checkKeyframes(std::span<const Camera> keyframes) {
    if (keyframes.empty())
        fail(ErrorKind::invalidArgument, "the camera path has no keyframes");
    for (std::size_t i = 0; i < keyframes.size(); ++i)
        if (!std::isfinite(timeOf(keyframes[i])) ||
            (i > 0 && timeOf(keyframes[i]) <= timeOf(keyframes[i - 1])))
            fail(ErrorKind::invalidArgument,
                 "keyframe {} of the camera path must have a time after the one before it", i + 1);
}

Camera interpolated(std::span<const Camera> keyframes, double seconds) {
    const auto next = std::ranges::upper_bound(keyframes, seconds, {}, timeOf);
    const std::ptrdiff_t leg = std::max<std::ptrdiff_t>(next - keyframes.begin() - 1, 0);
    const Camera& start = keyframes[leg];
    if (next == keyframes.begin() || next == keyframes.end() || seconds == timeOf(start))
        return start;

    glm::dvec3 position = toGlm(start.position);
    glm::dquat turn(0, 0, 0, 0);
    glm::dquat previous = glm::quat_cast(toGlm(start.rotation));
    // Zoom is blended as a logarithm, so that no overshoot makes it negative.
    double zoom = 1;
    std::ptrdiff_t index = leg - 1;
    for (const double weight : weightsAt((seconds - timeOf(start)) / (timeOf(*next) - timeOf(start)))) {
        const Camera& keyframe = keyframes[std::clamp<std::ptrdiff_t>(index++, 0, std::ssize(keyframes) - 1)];
        // A quaternion and its negative are one turn. The nearer takes the short way round.
        const glm::dquat own = glm::quat_cast(toGlm(keyframe.rotation));
        previous = glm::dot(previous, own) < 0 ? -own : own;
        turn += weight * previous;
        position += weight * (toGlm(keyframe.position) - toGlm(start.position));
        zoom *= std::pow(keyframe.fy / keyframe.height / (start.fy / start.height), weight);
    }
    Camera camera = start;
    camera.position = toArray(position);
    camera.rotation = toRows(glm::mat3_cast(glm::normalize(turn)));
    camera.fx *= zoom;
    camera.fy *= zoom;
    camera.name.clear();
    camera.keyframeSeconds.reset();
    return camera;
}

} // namespace

Camera cameraAt(std::span<const Camera> keyframes, double seconds) {
    checkKeyframes(keyframes);
    return interpolated(keyframes, seconds);
}

std::vector<Camera> framesOf(std::span<const Camera> cameras, double framesPerSecond) {
    std::vector<Camera> keyframes;
    std::ranges::copy_if(cameras, std::back_inserter(keyframes),
                         [](const Camera& camera) { return camera.keyframeSeconds.has_value(); });
    if (keyframes.empty())
        return {cameras.begin(), cameras.end()};
    checkKeyframes(keyframes);
    const double start = timeOf(keyframes.front());
    const double steps = std::round((timeOf(keyframes.back()) - start) * framesPerSecond);
    if (!(framesPerSecond > 0 && steps < kMaxFrames))
        fail(ErrorKind::invalidArgument, "a camera path needs a rate above 0, and has at most {} frames",
             kMaxFrames);
    std::vector<Camera> frames;
    for (int frame = 0; frame <= steps; ++frame)
        frames.push_back(interpolated(keyframes, start + frame / framesPerSecond));
    return frames;
}

} // namespace stipple
