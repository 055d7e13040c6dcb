// Scores a source with levels against the flat capture that it was made from. docs/performance.md explains
// the columns.

#include "pictures.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace {

using namespace stipple;

Image still(const Scene& scene, const Camera& camera, const ViewOptions& options) {
    View view(scene, options);
    view.settle(camera);
    return view.image();
}

/// Returns the PSNR of the worst view.
double worstOf(const Scene& scene, const std::vector<Camera>& cameras, const std::vector<Image>& references,
               const ViewOptions& options) {
    double worst = INFINITY;
    for (std::size_t i = 0; i < cameras.size(); ++i)
        worst = std::min(worst, psnrOf(references[i], still(scene, cameras[i], options)));
    return worst;
}

void printMinified(const Scene& flat, const Scene& scene, Camera camera) {
    constexpr int kShrinking = 8;
    camera.resize(camera.width / kShrinking, camera.height / kShrinking);
    View view(scene, {.keepLayer = true});
    const std::uint64_t drawn = view.settle(camera).drawn;
    const std::vector<float> layer = view.layer();
    std::size_t covered = 0;
    for (std::size_t alpha = 3; alpha < layer.size(); alpha += 4)
        covered += layer[alpha] > 0.1F;
    fmt::print(" {:.1f} ({:.1f})", psnrOf(referenceOf(flat, camera, kShrinking), view.image()),
               static_cast<double>(drawn) / static_cast<double>(covered));
}

} // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() < 3) {
        fmt::print(stderr, "usage: tree_fidelity FLAT CAMERAS|orbit SOURCE...\n");
        return 2;
    }
    const Device device;
    Scene flat(device);
    const Asset whole = flat.load(arguments[0]);
    flat.add(whole);
    const bool orbits = arguments[1] == "orbit";
    const std::vector<Camera> cameras = orbits ? flat.orbit({640, 480, 40, 3}) : readCameras(arguments[1]);
    const ViewOptions full{.filter = Filter::trained, .detail = {.quality = Quality::full}};
    std::vector<Image> references;
    for (const Camera& camera : cameras)
        references.push_back(still(flat, camera, full));

    fmt::print("| Source | `full` | 25% | 10% | 5% | Minified 8 times |\n|---|--:|--:|--:|--:|--:|\n");
    for (const std::string& source : std::span(arguments).subspan(2)) {
        Scene scene(device);
        scene.addSource(source);
        fmt::print("| {} | {:.1f} |", source, worstOf(scene, cameras, references, full));
        for (const std::uint64_t percent : {25, 10, 5})
            fmt::print(" {:.1f} |", worstOf(scene, cameras, references,
                                            {.filter = Filter::trained,
                                             .detail = {.budget = whole.splatCount() * percent / 100,
                                                        .maxSplatsPerPixel = 0}}));
        for (const Camera& camera : orbits ? flat.orbit({1920, 1088}) : cameras)
            printMinified(flat, scene, camera);
        fmt::print(" |\n");
        std::fflush(stdout);
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
