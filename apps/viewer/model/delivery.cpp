#include "viewer/model/delivery.hpp"

#include "cli/flags.hpp"

#include <stipple/text.hpp>

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <random>

namespace stipple::viewer {
namespace {

namespace fs = std::filesystem;

/// Each number has just the digits that bring it back exactly.
std::string textOf(const Vec3& vector) {
    return fmt::to_string(fmt::join(vector, ","));
}

std::string textOf(const Bounds& box) {
    return textOf(box.min) + "," + textOf(box.max);
}

std::string textOf(const Sphere& sphere) {
    return fmt::format("{},{}", textOf(sphere.centre), sphere.radius);
}

std::vector<std::string> flagsOf(const ConvertOptions& options) {
    std::vector<std::string> flags;
    const auto addIf = [&](bool isSet, std::string flag) {
        if (isSet)
            flags.push_back(std::move(flag));
    };
    const ReadOptions& read = options.read;
    addIf(read.level != 0, fmt::format("--level={}", read.level));
    addIf(read.maxShDegree != kMaxShDegree, fmt::format("--sh-degree={}", read.maxShDegree));
    addIf(read.spzFrame.has_value(), read.spzFrame == SpzFrame::rdf ? "--spz-frame=rdf" : "--spz-frame=rub");
    addIf(!read.crs.empty(), "--crs=" + read.crs);
    addIf(!read.environment, "--no-environment");
    addIf(read.sourceFps != ReadOptions{}.sourceFps, fmt::format("--source-fps={}", read.sourceFps));
    if (read.duration)
        flags.push_back(fmt::format("--duration={}", *read.duration));
    if (read.time)
        flags.push_back(fmt::format("--time={}", *read.time));
    if (options.crop)
        flags.push_back("--crop=" + textOf(*options.crop));
    if (options.cropSphere)
        flags.push_back("--crop-sphere=" + textOf(*options.cropSphere));
    for (const Bounds& box : options.cutBoxes)
        flags.push_back("--cut-box=" + textOf(box));
    for (const Sphere& sphere : options.cutSpheres)
        flags.push_back("--cut-sphere=" + textOf(sphere));
    addIf(options.clean, "--clean");
    addIf(options.upright, "--upright");
    if (options.up)
        flags.push_back("--up=" + textOf(*options.up));
    if (options.start)
        flags.insert(flags.end(), {"--eye=" + textOf(options.start->position),
                                   "--target=" + textOf(options.start->target)});
    return flags;
}

/// Only the folder's owner may enter it, and it is removed with this object.
struct PrivateFolder {
    PrivateFolder() {
        std::random_device random;
        do
            path = fs::temp_directory_path() / fmt::format("stipple-{:08x}{:08x}", random(), random());
        while (!fs::create_directory(path));
        fs::permissions(path, fs::perms::owner_all);
    }
    PrivateFolder(const PrivateFolder&) = delete;
    PrivateFolder& operator=(const PrivateFolder&) = delete;

    ~PrivateFolder() {
        std::error_code ignored;
        fs::remove_all(path, ignored);
    }

    fs::path path;
};

} // namespace

void Delivery::trimBy(const Trimming& trimming) {
    ConvertOptions& convert = options.convert;
    const Crop& crop = trimming.crop;
    if (crop.box && crop.cutsBox)
        convert.cutBoxes = {*crop.box};
    else
        convert.crop = crop.box;
    if (crop.sphere && crop.cutsSphere)
        convert.cutSpheres = {*crop.sphere};
    else
        convert.cropSphere = crop.sphere;
    convert.clean = trimming.cleans;
    convert.upright = trimming.standsUpright && !publishes;
}

std::string Delivery::commandLine() const {
    std::vector<std::string> words = flagsOf(options.convert);
    if (publishes && !options.title.empty())
        words.push_back("--title=" + options.title);
    for (const std::string& credit : publishes ? options.credits : std::vector<std::string>())
        words.push_back("--credit=" + credit);
    if (publishes && options.background != PublishOptions{}.background)
        words.push_back(fmt::format("--background={}", fmt::join(options.background, ",")));
    const auto addPath = [&](const std::string& path) {
        words.push_back((path.starts_with('-') ? "./" : "") + withoutSecrets(path));
    };
    std::ranges::for_each(sources, addPath);
    addPath(output);
    std::ranges::transform(words, words.begin(), cli::shellWord);
    return fmt::format("stipple {} {}", publishes ? "publish" : "convert", fmt::join(words, " "));
}

ConvertReport Delivery::run(const JobControl& control) const {
    if (scene)
        writeScene(*scene, sources.at(0));
    return publishes ? publish(sources, output, options, control)
                     : convert(sources, output, options.convert, control);
}

Splats markedFloaters(Delivery delivery, double leastSize, const JobControl& control) {
    const PrivateFolder folder;
    if (delivery.scene)
        delivery.sources = {(folder.path / "all.scene.json").string()};
    delivery.output = (folder.path / "floaters.ply").string();
    ConvertOptions& options = delivery.options.convert;
    options.keepsOnlyFloaters = options.allowLoss = true;
    options.upright = options.read.environment = false;
    options.read.maxShDegree = 0;
    // What a PLY cannot hold is of no interest here.
    JobControl quiet = control;
    quiet.onWarning = nullptr;
    Splats splats = delivery.run(quiet).splatsWritten > 0 ? readSplats(delivery.output, {}, quiet) : Splats{};
    // Each mark is a little larger than its floater, which is drawn in the same place.
    for (Splat& splat : splats.items) {
        for (float& logScale : splat.logScale)
            logScale = std::max(logScale + 0.4F, static_cast<float>(std::log(leastSize)));
        splat.dc = {0.5F / kShDc, -0.5F / kShDc, 0.5F / kShDc};
        splat.opacity = std::clamp(3 * splat.opacity, 0.2F, 1.0F);
    }
    return splats;
}

} // namespace stipple::viewer
