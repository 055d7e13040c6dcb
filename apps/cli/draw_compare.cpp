#include "draw.hpp"
#include "draw_outputs.hpp"
#include "draw_reports.hpp"

#include <stipple/error.hpp>
#include <stipple/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

namespace stipple::cli {
namespace {

constexpr int kDefaultViews = 6;
constexpr int kDifferenceGain = 8;

/// Equal pictures get this score, since JSON has no infinity.
constexpr double kBestPsnr = 100;

/// Judges the image as it looks on black, which is how it is scored.
bool isOfOneColor(const Image& image) {
    const auto onBlack = [&](std::size_t i) { return image.rgba[i] * image.rgba[i | 3]; };
    for (std::size_t i = 4; i < image.rgba.size(); ++i)
        if (i % 4 != 3 && onBlack(i) != onBlack(i % 4))
            return false;
    return true;
}

std::optional<PicturePaths> differencesOf(const CompareArguments& arguments, std::size_t count) {
    return arguments.differencePath.empty() ? std::nullopt
                                            : std::optional(PicturePaths(arguments.differencePath, count));
}

Score scoreOf(std::string name, const Image& a, const Image& b,
              const std::optional<PicturePaths>& differences, std::size_t index, const DrawOutputs& outputs) {
    Likeness likeness = compareImages(a, b);
    likeness.psnr = std::min(likeness.psnr, kBestPsnr);
    if (differences && (index == 0 || differences->isNumbered()))
        writeImage(differenceImage(a, b, kDifferenceGain), (*differences)[index], outputs.options());
    return {std::move(name), likeness, {isOfOneColor(a), isOfOneColor(b)}};
}

std::vector<Score> scoreSources(const CompareArguments& arguments, const DrawOutputs& outputs,
                                Console& console) {
    std::vector<Camera> cameras = namedCameras(arguments, console);
    const std::optional<PicturePaths> differences =
        differencesOf(arguments, arguments.orbit.value_or(cameras.size()));
    const Device device(arguments.device);
    Stage reference = loadStage(device, {arguments.sources[0]}, FrameKind::still, arguments, console);
    if (cameras.empty())
        cameras = automaticCameras(reference.scene, arguments, kDefaultViews, console);

    Stage other = loadStage(device, {arguments.sources[1]}, FrameKind::still, arguments, console);
    if (differences)
        outputs.checkPictures(*differences, cameras.size());
    View a(reference.scene, arguments.view);
    View b(other.scene, arguments.view);
    // Two clips may be alike at one moment and not at the next, so each view has a moment of its own.
    const std::optional<Clip> timeline = reference.scene.timeline();
    const bool spreadsMoments = timeline && other.scene.timeline() && !arguments.time;
    if (!spreadsMoments)
        tellMoment(timeline ? reference.scene : other.scene, arguments, console);
    std::vector<Score> scores;
    for (std::size_t i = 0; i < cameras.size(); ++i) {
        console.progress("compare", static_cast<double>(i) / static_cast<double>(cameras.size()));
        const double share = (static_cast<double>(i) + 0.5) / static_cast<double>(cameras.size());
        const double time = spreadsMoments ? share * timeline->duration : arguments.view.time;
        setTime(a, time);
        setTime(b, time);
        reference.prepare(cameras[i], FrameKind::still);
        other.prepare(cameras[i], FrameKind::still);
        drawChecked(a, cameras[i], FrameKind::still, arguments, console);
        drawChecked(b, cameras[i], FrameKind::still, arguments, console);
        scores.push_back(scoreOf(nameOf(cameras[i], i), pictureOf(a, arguments), pictureOf(b, arguments),
                                 differences, i, outputs));
        if (timeline || other.scene.timeline())
            scores.back().time = time;
    }
    return scores;
}

/// A score would say nothing of an input that shows nothing.
void checkNotBlank(const std::vector<Score>& scores, bool arePictures, Console& console) {
    for (const std::size_t input : {0, 1})
        if (std::ranges::all_of(scores, [&](const Score& score) { return score.isBlank[input]; }))
            throw Error(ErrorKind::unsupported,
                        fmt::format("there is nothing to compare: the {} {}", input == 0 ? "first" : "second",
                                    arePictures
                                        ? "picture is blank"
                                        : "source is blank from every camera; give --cameras that see it"));
    if (const auto blank = std::ranges::count(scores, false, &Score::counts); blank > 0)
        console.warn(
            fmt::format("{} of the {} views show neither source, and are left out of the overall score",
                        blank, scores.size()));
}

/// Takes the PSNR of the mean squared error, so that one bad view is not averaged away.
Likeness overallOf(const std::vector<Score>& scores) {
    double error = 0;
    double ssim = 0;
    for (const Score& score : scores) {
        if (!score.counts())
            continue;
        error += std::pow(10, -score.likeness.psnr / 10);
        ssim += score.likeness.ssim;
    }
    const auto count = static_cast<double>(std::ranges::count_if(scores, &Score::counts));
    return {-10 * std::log10(error / count), ssim / count};
}

} // namespace

void compare(const CompareArguments& arguments, Console& console) {
    const std::string& a = arguments.sources[0];
    const std::string& b = arguments.sources[1];
    // A pipe has no telling name, and is taken to hold what the other argument does.
    const auto mayBePicture = [](const std::string& path) {
        std::error_code absent;
        return namesPicture(path) || std::filesystem::is_fifo(path, absent);
    };
    const bool arePictures = namesPicture(a) || namesPicture(b);
    if (arePictures && !(mayBePicture(a) && mayBePicture(b)))
        throw Error(ErrorKind::invalidArgument, "compare takes two sources or two pictures, not one of each");
    const DrawOutputs outputs(arguments, console);
    const std::vector<Score> scores =
        arePictures
            ? std::vector{scoreOf(withoutSecrets(b), readImage(a, console.control()),
                                  readImage(b, console.control()), differencesOf(arguments, 1), 0, outputs)}
            : scoreSources(arguments, outputs, console);
    checkNotBlank(scores, namesPicture(a), console);
    if (arguments.json) {
        console.result(scoresJson(overallOf(scores), scores));
        return;
    }
    const auto print = [&](const std::string& name, const Likeness& likeness, std::optional<double> time) {
        console.result(fmt::format("{:<12} PSNR {:6.2f} dB  SSIM {:.5f}{}", printable(name), likeness.psnr,
                                   likeness.ssim, time ? fmt::format("  at {:.6g} s", *time) : ""));
    };
    for (const Score& score : scores)
        print(score.name, score.likeness, score.time);
    if (scores.size() > 1)
        print("overall", overallOf(scores), {});
}

} // namespace stipple::cli
