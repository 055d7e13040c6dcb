// Measures what a budget does to cooked scenes. docs/performance.md explains each command.
//
//     render_detail quality|path|dolly|turn|cost|defaults SOURCE CAMERAS
//     render_detail entities SOURCE

#include "pictures.hpp"

#include <stipple/view.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <utility>

namespace {

using namespace stipple;

constexpr double kNearPlane = 0.2;
const ViewOptions kFull{.detail = {.quality = Quality::full}};

double medianOf(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

/// Measures only after drawing for long enough that a GPU leaves its idle clocks.
double medianOf(double FrameStats::* field, const std::function<FrameStats()>& draw) {
    using Clock = std::chrono::steady_clock;
    for (const Clock::time_point start = Clock::now(); Clock::now() - start < std::chrono::milliseconds(300);)
        draw();
    std::vector<double> values(31);
    std::ranges::generate(values, [&] { return draw().*field; });
    return medianOf(values);
}

double medianDepth(const Scene& scene, const Camera& camera) {
    View view(scene, {.keepDepth = true});
    view.settle(camera);
    const std::vector<float> depth = view.depth();
    std::vector<double> covered;
    std::ranges::copy_if(depth, std::back_inserter(covered), [](float value) { return value > 0; });
    return medianOf(covered);
}

/// Searches for the budget at which a rule draws `target` splats, and leaves that frame in the view.
std::uint64_t drawCount(View& view, const Camera& camera, BudgetRule rule, double target) {
    double budget = target;
    std::uint64_t drawn = 0;
    for (int attempt = 0; attempt < 24 && std::abs(static_cast<double>(drawn) / target - 1) > 0.005;
         ++attempt) {
        view.setOptions(
            {.detail = {.budget = static_cast<std::uint64_t>(budget), .rule = rule, .maxSplatsPerPixel = 0}});
        drawn = view.settle(camera).drawn;
        budget *= std::pow(target / static_cast<double>(drawn), attempt < 4 ? 1 : 0.5);
    }
    return drawn;
}

void quality(const Scene& scene, const std::vector<Camera>& cameras) {
    fmt::print("view,share,rule,drawn,psnr\n");
    View full(scene, kFull);
    View view(scene);
    for (const Camera& camera : cameras) {
        const auto all = static_cast<double>(full.settle(camera).drawn);
        const Image reference = full.image();
        for (const double share : {0.05, 0.1, 0.25, 0.5}) {
            for (const auto& [name, rule] : {std::pair{"uniform", BudgetRule::uniform},
                                             {"density", BudgetRule::density},
                                             {"error", BudgetRule::error}}) {
                const std::uint64_t drawn = drawCount(view, camera, rule, share * all);
                fmt::print("{},{},{},{},{:.2f}\n", camera.name, share, name, drawn,
                           psnrOf(reference, view.image()));
            }
        }
    }
}

/// Walks forward while swinging by up to 25 degrees a frame, and cuts to the next camera every 100 frames.
void path(const Scene& scene, const std::vector<Camera>& cameras) {
    fmt::print("| Budget | Most drawn | Overflow | Median, ms | Worst, ms | Outside the pool, MB "
               "|\n|--:|--:|--:|--:|--:|--:|\n");
    const double reach = medianDepth(scene, cameras.front());
    for (const std::uint64_t budget : {250'000, 500'000, 1'000'000, 2'000'000, 4'000'000, 6'000'000}) {
        View view(scene, {.detail = {.budget = budget}});
        std::uint64_t drawn = 0;
        std::uint64_t overflow = 0;
        std::uint64_t bytes = 0;
        std::vector<double> times;
        for (int frame = 0; frame < 400; ++frame) {
            const double step = frame % 100;
            const FrameStats stats =
                view.draw(moved(cameras[frame / 100 % cameras.size()], {0, 0, reach * step / 100},
                                100 * std::sin(step * step / 800)));
            drawn = std::max(drawn, stats.drawn);
            overflow += stats.overflow;
            bytes = std::max(bytes, scene.memory().views);
            times.push_back(stats.gpuMs);
        }
        fmt::print("| {} | {} | {} | {:.2f} | {:.2f} | {:.1f} |\n", budget, drawn, overflow, medianOf(times),
                   std::ranges::max(times), static_cast<double>(bytes) / 1e6);
    }
}

/// Tracks the error against the full picture, and its largest changes from one frame to the next, in steps of
/// 1/255.
struct Popping {
    void add(const std::vector<float>& layer, const std::vector<float>& reference) {
        const bool isFirst = error.empty();
        error.resize(layer.size());
        double squares = 0;
        double changes = 0;
        for (std::size_t i = 0; i < layer.size(); ++i) {
            const float now = i % 4 < 3 ? 255 * (layer[i] - reference[i]) : 0;
            squares += now * now;
            changes += (now - error[i]) * (now - error[i]);
            error[i] = now;
        }
        const double values = 0.75 * static_cast<double>(layer.size());
        const double last = std::exchange(size, std::sqrt(squares / values));
        if (!isFirst) {
            ofSize = std::max(ofSize, std::abs(size - last));
            ofPicture = std::max(ofPicture, std::sqrt(changes / values));
        }
    }

    std::vector<float> error;
    double size = 0;
    double ofSize = 0;
    double ofPicture = 0;
};

int framesToRest(View& view, const Camera& camera) {
    int frames = 1;
    while (!view.draw(camera).settled && frames < 1000)
        ++frames;
    return frames;
}

void dolly(const Scene& scene, const std::vector<Camera>& cameras) {
    constexpr int kFrames = 1500;
    constexpr double kShareOfDepthPerFrame = 3e-5;
    fmt::print("| View | Change of the error's size | Change of its picture | Frames to rest "
               "|\n|---|--:|--:|--:|\n");
    View full(scene, {.detail = kFull.detail, .keepLayer = true});
    for (Camera camera : cameras) {
        camera.resize(camera.width / 4, camera.height / 4);
        const double stride = kShareOfDepthPerFrame * medianDepth(scene, camera);
        const DetailOptions detail{.budget = full.settle(camera).drawn / 5};
        View faded(scene, {.detail = detail, .keepLayer = true});
        View abrupt(scene, {.detail = detail, .debug = {.noFades = true}, .keepLayer = true});
        framesToRest(faded, camera);
        framesToRest(abrupt, camera);
        Popping with;
        Popping without;
        for (int frame = 0; frame < kFrames; ++frame) {
            camera = moved(camera, {0, 0, stride});
            for (View* view : {&full, &faded, &abrupt})
                view->draw(camera);
            const std::vector<float> reference = full.layer();
            with.add(faded.layer(), reference);
            without.add(abrupt.layer(), reference);
        }
        const int rest = framesToRest(faded, camera);
        const std::vector<float> rested = faded.layer();
        faded.draw(camera);
        fmt::print("| {} | {:.4f} / {:.4f} = {:.2f} | {:.3f} / {:.3f} = {:.2f} | {} |\n", camera.name,
                   with.ofSize, without.ofSize, with.ofSize / without.ofSize, with.ofPicture,
                   without.ofPicture, with.ofPicture / without.ofPicture,
                   faded.layer() == rested ? std::to_string(rest) : "never");
    }
}

/// The first camera pans to and fro, 30 degrees to each side, with a tenth of the splats that it sees.
void turn(const Scene& scene, const std::vector<Camera>& cameras) {
    constexpr int kFrames = 240;
    constexpr int kFramesPerScore = 8;
    constexpr double kSweep = 60;
    fmt::print("| Degrees a frame | With fades, dB | Without |\n|--:|--:|--:|\n");
    View full(scene, kFull);
    const DetailOptions detail{.budget = full.settle(cameras.front()).drawn / 10};
    for (const double speed : {0.05, 0.25, 1.0, 3.0}) {
        View faded(scene, {.detail = detail});
        View abrupt(scene, {.detail = detail, .debug = {.noFades = true}});
        double with = 0;
        double without = 0;
        for (int frame = 0; frame < kFrames; ++frame) {
            const double yaw = std::abs(std::remainder(speed * frame + kSweep / 2, 2 * kSweep)) - kSweep / 2;
            const Camera camera = moved(cameras.front(), {}, yaw);
            for (View* view : {&faded, &abrupt})
                frame == 0 ? view->settle(camera) : view->draw(camera);
            if ((frame + 1) % kFramesPerScore != 0)
                continue;
            full.draw(camera);
            with += psnrOf(full.image(), faded.image()) * kFramesPerScore / kFrames;
            without += psnrOf(full.image(), abrupt.image()) * kFramesPerScore / kFrames;
        }
        fmt::print("| {} | {:.1f} | {:.1f} |\n", speed, with, without);
    }
}

void cost(const Scene& scene, const std::vector<Camera>& cameras) {
    fmt::print("| View | Quality | Drawn | ms | Pair, ms | Against full, dB | Against the reference, dB "
               "|\n|---|---|--:|--:|--:|--:|--:|\n");
    for (const Camera& camera : cameras) {
        View view(scene, kFull);
        const Image smooth = referenceOf(scene, camera, 4);
        view.settle(camera);
        const Image full = view.image();
        // The eyes are as far apart as if the scene were two metres away.
        const double halfEyes = 0.016 * medianDepth(scene, camera);
        const Camera left = moved(camera, {-halfEyes, 0, 0});
        const Camera right = moved(camera, {halfEyes, 0, 0});
        for (const auto& [name, level] : {std::pair{"full", Quality::full},
                                          {"high", Quality::high},
                                          {"medium", Quality::medium},
                                          {"low", Quality::low}}) {
            view.setOptions({.detail = {.quality = level}});
            const std::uint64_t drawn = view.settle(camera).drawn;
            const Image image = view.image();
            const double single = medianOf(&FrameStats::gpuMs, [&] { return view.draw(camera); });
            view.settle(left, right);
            const double pair = medianOf(&FrameStats::gpuMs, [&] { return view.draw(left, right); });
            fmt::print("| {} | {} | {} | {:.3f} | {:.3f} ({:.2f}) | {:.1f} | {:.1f} |\n", camera.name, name,
                       drawn, single, pair, pair / single, psnrOf(full, image), psnrOf(smooth, image));
        }
    }
}

/// In motion the camera walks sideways and turns, at about 1 unit and 30 degrees in 300 frames.
void defaults(const Scene& scene, const std::vector<Camera>& cameras) {
    constexpr int kMovingFrames = 120;
    fmt::print("| View | Drawn | ms | In motion | Against the reference, dB | `full`, dB "
               "|\n|---|--:|--:|--:|--:|--:|\n");
    for (const Camera& camera : cameras) {
        const Image reference = referenceOf(scene, camera);
        const double full = psnrOf(reference, referenceOf(scene, camera, 1));
        View view(scene);
        const std::uint64_t drawn = view.settle(camera).drawn;
        const double own = psnrOf(reference, view.image());
        const double resting = medianOf(&FrameStats::gpuMs, [&] { return view.draw(camera); });
        std::vector<double> moving;
        for (int frame = 0; frame < kMovingFrames; ++frame)
            moving.push_back(view.draw(moved(camera, {0.003 * frame, 0, 0}, 0.1 * frame)).gpuMs);
        fmt::print("| {} | {} | {:.3f} | {:.3f} | {:.1f} | {:.1f} |\n", camera.name, drawn, resting,
                   medianOf(moving), own, full);
    }
}

/// Measures a grid of 100 by 100 copies, all in view.
void entities(const Device& device, const std::string& source) {
    Scene scene(device);
    const Asset asset = scene.load(source);
    const double spacing = 1.2 * (asset.bounds().max[0] - asset.bounds().min[0]);
    std::vector<Entity> grid;
    for (int row = 0; row < 100; ++row)
        for (int column = 0; column < 100; ++column)
            grid.push_back(
                scene.add(asset, {{.translation = {spacing * (row - 50), 0, spacing * (column - 50)}}}));
    Camera camera{.width = 1920, .height = 1080};
    camera.setFieldOfView(60);

    View view(scene);
    double turn = 0;
    for (const std::size_t moving : {0, 1, 100}) {
        FrameStats stats;
        const auto draw = [&] {
            turn += 1e-3;
            camera.lookAt({110 * spacing * std::sin(turn), -110 * spacing, 110 * spacing * std::cos(turn)},
                          {}, {0, -1, 0});
            for (std::size_t i = 0; i < moving; ++i) {
                EntityOptions options = scene.options(grid[97 * i]);
                options.transform.translation[1] = spacing * std::sin(100 * turn);
                scene.setOptions(grid[97 * i], options);
            }
            return stats = view.draw(camera);
        };
        const double cpu = medianOf(&FrameStats::cpuMs, draw);
        fmt::print("{} entities, {} moving: CPU {:.3f} ms, GPU {:.3f} ms, {} chunks, {} drawn\n", grid.size(),
                   moving, cpu, medianOf(&FrameStats::gpuMs, draw), stats.budget.visibleChunks, stats.drawn);
    }
}

} // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const std::map<std::string, void (*)(const Scene&, const std::vector<Camera>&)> commands{
        {"quality", quality}, {"path", path}, {"dolly", dolly},
        {"turn", turn},       {"cost", cost}, {"defaults", defaults}};
    if (arguments.size() == 2 && arguments[0] == "entities") {
        entities(Device(), arguments[1]);
        return 0;
    }
    if (arguments.size() != 3 || !commands.contains(arguments[0])) {
        fmt::print(stderr, "usage: render_detail quality|path|dolly|turn|cost|defaults SOURCE CAMERAS, or "
                           "entities SOURCE\n");
        return 2;
    }
    std::vector<Camera> cameras = readCameras(arguments[2]);
    for (Camera& camera : cameras)
        camera.nearPlane = kNearPlane;
    Scene scene(Device(), {.pageAbove = UINT64_MAX});
    scene.addSource(arguments[1]);
    commands.at(arguments[0])(scene, cameras);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
