#include "draw.hpp"
#include "flags.hpp"

#include <stipple/error.hpp>
#include <stipple/text.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

namespace stipple::cli {
namespace {

Camera shiftedSideways(Camera camera, double distance) {
    camera.position = Transform{camera.rotation, camera.position}.apply(Vec3{distance, 0, 0});
    return camera;
}

bool hasEnding(std::string_view path, std::string_view ending) {
    return path.size() >= ending.size() &&
           std::equal(ending.rbegin(), ending.rend(), path.rbegin(),
                      [](char wanted, unsigned char given) { return wanted == std::tolower(given); });
}

/// Returns the loaded stage, and how many of its splats no budget can cut.
std::pair<Stage, std::uint64_t> loadOnce(const Device& device, const std::vector<std::string>& sources,
                                         FrameKind kind, const DrawArguments& arguments, Console& console) {
    SceneOptions sceneOptions = arguments.scene;
    // Overflow has a message of its own.
    sceneOptions.onError = [&console](const Error& error) {
        if (error.kind() != ErrorKind::limit)
            console.warn(error.what());
    };
    Scene scene(device, sceneOptions);
    // Twins load between pictures, which have a progress bar of their own.
    TwinOptions twinOptions{.read = arguments.read, .control = console.control()};
    twinOptions.control.onProgress = nullptr;
    if (kind == FrameKind::live)
        twinOptions.onError = [&console](Entity, const Error& error) { console.warn(error.what()); };
    Twins twins(scene, twinOptions);
    std::uint64_t uncutSplats = 0;
    bool streamsEntities = false;
    for (const std::string& source : sources) {
        const Listing listing = scene.addListing(source, arguments.read, console.control());
        streamsEntities |= !listing.file.tiles.empty();
        for (const Listing::Part& part : listing.parts) {
            const Entity entity = part.entity;
            twins.add({&entity, 1});
            streamsEntities |= listing.file.entities[part.index].streaming || scene.link(entity);
            EntityOptions options = scene.options(entity);
            applyEntityFlags(options, arguments);
            scene.setOptions(entity, options);
            if (const auto asset = scene.asset(entity); asset && !asset->isCooked() && !asset->isStreamed())
                uncutSplats += asset->splatCount();
        }
    }
    return {Stage{scene, std::move(twins), streamsEntities}, uncutSplats};
}

} // namespace

void Stage::prepare(const Camera& camera, FrameKind kind) {
    if (kind == FrameKind::live)
        twins.update(camera.position, 1.0 / 60);
    else
        twins.settle(camera.position);
}

void applyEntityFlags(EntityOptions& options, const DrawArguments& arguments) {
    options.antialiased = arguments.antialiased;
    if (arguments.filterVariance)
        options.filterVariance = arguments.filterVariance;
    options.exposureOffsetEv += arguments.exposureEv;
}

void applyLensFlags(Camera& camera, const DrawArguments& arguments) {
    camera.nearPlane = arguments.nearPlane.value_or(camera.nearPlane);
    if (arguments.orthographicHeight) {
        camera.projection = Projection::orthographic;
        camera.fx = camera.fy = camera.height / *arguments.orthographicHeight;
    }
}

Stage loadStage(const Device& device, const std::vector<std::string>& sources, FrameKind kind,
                const DrawArguments& arguments, Console& console) {
    warnOfNumberedSources(sources, console);
    const DetailOptions& detail = arguments.view.detail;
    if (detail.budget > 0 && detail.quality == Quality::full)
        console.warn("--quality full has no budget");
    const std::uint64_t budget =
        detail.budget > 0 && detail.quality != Quality::full ? detail.budget : UINT64_MAX;
    DrawArguments levelled = arguments;
    levelled.read.buildLevelsAbove = budget;
    if (auto [stage, uncutSplats] = loadOnce(device, sources, kind, levelled, console); uncutSplats <= budget)
        return std::move(stage);
    // Each source is within the budget, and together they are not.
    levelled.read.buildLevelsAbove = 0;
    return loadOnce(device, sources, kind, levelled, console).first;
}

std::vector<Camera> namedCameras(const DrawArguments& arguments, Console& console) {
    return framesOf(storedCameras(arguments, console.control()), arguments.framesPerSecond());
}

std::vector<Camera> storedCameras(const DrawArguments& arguments, const JobControl& control) {
    if (arguments.camerasPath.empty())
        return {};
    std::vector<Camera> cameras = readCameras(arguments.camerasPath, control);
    for (Camera& camera : cameras) {
        if (arguments.size)
            camera.resize((*arguments.size)[0], (*arguments.size)[1]);
        if (arguments.fieldOfView)
            camera.setFieldOfView(*arguments.fieldOfView);
        applyLensFlags(camera, arguments);
    }
    return cameras;
}

FirstView firstViewOf(const Scene& scene, OrbitOptions& options, const DrawArguments& arguments,
                      const JobControl& control) {
    options.widensPortrait = !arguments.fieldOfView;
    if (arguments.eye && arguments.target) {
        options.start = {*arguments.eye, *arguments.target};
    } else if (arguments.eye || arguments.target) {
        const FirstView usual = scene.firstView(options, control);
        options.start = {arguments.eye.value_or(usual.camera.position),
                         arguments.target.value_or(usual.target)};
    }
    return scene.firstView(options, control);
}

std::string doubtAbout(const Vec3& up) {
    return fmt::format("it is not sure which way is up; ({:.3g}) is taken, and --up sets it",
                       fmt::join(up, ", "));
}

std::vector<Camera> automaticCameras(const Scene& scene, const DrawArguments& arguments, int count,
                                     Console& console) {
    OrbitOptions orbit{.count = arguments.orbit.value_or(count), .up = arguments.up};
    orbit.verticalDegrees = arguments.fieldOfView.value_or(orbit.verticalDegrees);
    if (arguments.size) {
        orbit.width = (*arguments.size)[0];
        orbit.height = (*arguments.size)[1];
    }
    JobControl control = console.control();
    control.onProgress = nullptr;
    const FirstView first = firstViewOf(scene, orbit, arguments, control);
    if (!first.isUpSure && arguments.tellsDoubt)
        console.warn(doubtAbout(first.up));
    control.onWarning = nullptr;
    std::vector<Camera> cameras =
        arguments.orbit || count > 1 ? scene.orbit(orbit, control) : std::vector{first.camera};
    for (Camera& camera : cameras)
        applyLensFlags(camera, arguments);
    return cameras;
}

void tellMoment(const Scene& scene, const DrawArguments& arguments, Console& console) {
    if (const std::optional<Clip> timeline = scene.timeline(); timeline && !arguments.time)
        console.warn(fmt::format("this is the moment at 0 s of a clip of {:.6g} s; --time chooses another",
                                 timeline->duration));
}

void setTime(View& view, double seconds) {
    ViewOptions options = view.options();
    options.time = seconds;
    view.setOptions(options);
}

FrameStats drawOnce(View& view, const Camera& camera, FrameKind kind, std::optional<double> eyeSeparation,
                    const JobControl& control) {
    if (!eyeSeparation)
        return kind == FrameKind::live ? view.draw(camera) : view.settle(camera, control);
    const Camera left = shiftedSideways(camera, -*eyeSeparation / 2);
    const Camera right = shiftedSideways(camera, *eyeSeparation / 2);
    return kind == FrameKind::live ? view.draw(left, right) : view.settle(left, right, control);
}

FrameStats drawChecked(View& view, const Camera& camera, FrameKind kind, const DrawArguments& arguments,
                       Console& console) {
    Console::throwIfInterrupted();
    JobControl control = Console::interruption();
    control.onWarning = [&console](const std::string& message) { console.warn(message); };
    FrameStats stats = drawOnce(view, camera, kind, arguments.eyeSeparation, control);
    if (arguments.printsProfile && arguments.json)
        console.aside(stats.profileLine());
    else if (arguments.printsProfile)
        console.result(stats.profileLine());
    if (kind == FrameKind::live && stats.overflow > 0) {
        const std::string message = fmt::format(
            "{} splats found no room: this view would take about {} MiB of GPU memory, and got {} MiB",
            withCommas(stats.overflow), (stats.wantedBytes >> 20) + 1, stats.gpuBytes >> 20);
        if (arguments.view.detail.quality == Quality::full && !view.options().allowLoss)
            throw Error(ErrorKind::limit, message);
        console.warn(message);
    }
    return stats;
}

bool isBlank(const FrameStats& frame) {
    return frame.drawn == 0 && frame.meshMs == 0;
}

Image sideBySide(const Image& left, const Image& right) {
    const std::ptrdiff_t rowBytes = 4 * left.width;
    Image pair{2 * left.width, left.height};
    for (int row = 0; row < pair.height; ++row)
        for (const Image* half : {&left, &right})
            std::copy_n(half->rgba.begin() + row * rowBytes, rowBytes, std::back_inserter(pair.rgba));
    return pair;
}

Image pictureOf(const View& view, const DrawArguments& arguments) {
    return arguments.eyeSeparation ? sideBySide(view.image(0), view.image(1)) : view.image();
}

bool namesPicture(const std::string& path) {
    return namesImage(isUrl(path) ? withoutSecrets(path) : path);
}

PicturePaths::PicturePaths(const std::string& path, std::size_t count, const std::string& ending)
    : before_(path) {
    constexpr std::array<std::string_view, 9> kUnwritten{".exr", ".gif", ".bmp", ".avif", ".mov",
                                                         ".mkv", ".avi", ".mp4", ".webm"};
    const auto ends = [&](std::string_view other) { return hasEnding(path, other); };
    const bool isDepth = ending == ".tif";
    if (std::error_code ignored; namesPicture(path) ? isDepth && !ends(".tif") && !ends(".tiff")
                                                    : path.empty() || std::ranges::any_of(kUnwritten, ends) ||
                                                          std::filesystem::is_regular_file(path, ignored))
        throw Error(ErrorKind::invalidArgument,
                    fmt::format("\"{}\" must end in {}, or be a folder{}", path,
                                isDepth ? ".tif" : ".png, .jpg, .webp or .tif",
                                isDepth ? "" : "; `render` also writes films as .mp4 and .webm"));
    if (!namesPicture(path)) {
        before_ += '/';
        digits_ = 5;
        after_ = ending;
    }
    // A bare %d may be part of a name, so it counts only where numbers are needed.
    for (int digits = count > 1 ? 1 : 2; digits <= 9 && !isNumbered(); ++digits) {
        const std::string pattern = digits == 1 ? "%d" : fmt::format("%0{}d", digits);
        if (const std::size_t place = path.rfind(pattern); place != std::string::npos) {
            before_ = path.substr(0, place);
            digits_ = digits;
            after_ = path.substr(place + pattern.size());
        }
    }
    if (count > 1 && !isNumbered())
        throw Error(ErrorKind::invalidArgument,
                    fmt::format("there are {} pictures, so they need a folder and not {}", count, path));
}

std::string PicturePaths::operator[](std::size_t index) const {
    return isNumbered() ? fmt::format("{}{:0{}}{}", before_, index, digits_, after_) : before_;
}

std::string nameOf(const Camera& camera, std::size_t index) {
    return camera.name.empty() ? fmt::format("{:05}", index) : camera.name;
}

} // namespace stipple::cli
