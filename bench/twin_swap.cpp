// Swaps the twins of a scene in and out at 60 frames a second, and measures how smooth that is.
// docs/performance.md explains the figures.

#include <stipple/twins.hpp>
#include <stipple/view.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace {

using namespace stipple;

/// Returns the mean difference of the colours as they look on black.
double changeBetween(const Image& a, const Image& b) {
    double sum = 0;
    for (std::size_t i = 0; i < a.rgba.size(); ++i)
        if (i % 4 != 3)
            sum += std::abs(a.rgba[i] * a.rgba[i | 3] - b.rgba[i] * b.rgba[i | 3]);
    return sum / static_cast<double>(a.rgba.size());
}

double coverageOf(const Image& image) {
    double sum = 0;
    for (std::size_t i = 3; i < image.rgba.size(); i += 4)
        sum += image.rgba[i];
    return sum;
}

/// The camera stands still, and only the twins are told that it moves. Loads take no time.
std::vector<Image> swapFrames(Twins& twins, Entity entity, View& view, const Camera& camera,
                              const Vec3& eye) {
    view.settle(camera);
    std::vector<Image> frames{view.image()};
    do
        twins.update(eye, 0);
    while (twins.state(entity) == TwinState::loading);
    for (bool isAtRest = false; !isAtRest;) {
        isAtRest = twins.update(eye, 1.0 / 60);
        view.draw(camera);
        frames.push_back(view.image());
    }
    return frames;
}

void report(const std::string& name, const std::vector<Image>& frames) {
    double mostChange = 0;
    double leastCoverage = coverageOf(frames.front());
    for (std::size_t i = 1; i < frames.size(); ++i) {
        mostChange = std::max(mostChange, changeBetween(frames[i - 1], frames[i]));
        leastCoverage = std::min(leastCoverage, coverageOf(frames[i]));
        writePng(frames[i], fmt::format("swap/{}-{:02}.png", name, i));
    }
    fmt::print("| {} | {:.2f} | {:.1f}% |\n", name, mostChange / changeBetween(frames.front(), frames.back()),
               100 - 100 * leastCoverage / std::min(coverageOf(frames.front()), coverageOf(frames.back())));
}

} // namespace

int main(int argc, char** argv) try {
    if (argc != 2) {
        fmt::print(stderr, "usage: twin_swap SCENE, whose first entity is a twin with a swap distance\n");
        return 2;
    }
    Scene scene{Device()};
    const std::vector<Entity> entities = scene.addSource(argv[1]);
    Twins twins(scene);
    twins.add(entities);
    const Entity twin = entities.at(0);
    const Vec3 near = scene.options(twin).transform.apply(scene.bounds(twin).min);

    fmt::print("| Swap | Largest change, of a cut's | Dip in coverage |\n|---|--:|--:|\n");
    View view(scene, {.background = {0, 0, 0, 0}});
    int number = 0;
    for (const Camera& camera : scene.orbit({.width = 400, .height = 400, .count = 3})) {
        report(fmt::format("in{}", ++number), swapFrames(twins, twin, view, camera, near));
        report(fmt::format("out{}", number), swapFrames(twins, twin, view, camera, {1e30, 0, 0}));
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
