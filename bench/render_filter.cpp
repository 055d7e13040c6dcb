// Measures the automatic filter beside the fixed ones. docs/filter.md explains each command.
//
//     render_filter minified|flicker|dolly SOURCE CAMERAS [ZOOM]
//
// ZOOM enlarges the cameras' pictures to the size that the capture was trained at.

#include "pictures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numbers>

namespace {

using namespace stipple;

/// Sides are made multiples of this, so that every minification gives whole pixels.
constexpr int kMostMinified = 16;

enum class Way { automatic, trained, antialiased };
constexpr std::array kWays{Way::automatic, Way::trained, Way::antialiased};

class Subject {
public:
    explicit Subject(const std::string& source) : entity_(scene_.add(scene_.load(source))) {}

    Image draw(const Camera& camera, Way way, int supersample = 1) {
        scene_.setOptions(entity_, way == Way::antialiased
                                       ? EntityOptions{.antialiased = true, .filterVariance = 0.1F}
                                       : EntityOptions{});
        view_.setOptions({.filter = way == Way::automatic ? Filter::automatic : Filter::trained,
                          .supersample = supersample,
                          .detail = {.quality = Quality::full},
                          .keepDepth = true});
        view_.settle(camera);
        return view_.image();
    }

    double medianDepth(const Camera& camera) {
        draw(camera, Way::trained);
        std::vector<float> depths = view_.depth();
        std::erase(depths, 0.0F);
        std::ranges::sort(depths);
        return depths.at(depths.size() / 2);
    }

private:
    Scene scene_{Device(), {.pageAbove = UINT64_MAX}};
    Entity entity_;
    View view_{scene_};
};

Camera shrunk(Camera camera, int factor) {
    camera.resize(camera.width / factor, camera.height / factor);
    return camera;
}

void appendBelow(Image& sheet, const Image& image) {
    sheet.width = image.width;
    sheet.height += image.height;
    sheet.rgba.insert(sheet.rgba.end(), image.rgba.begin(), image.rgba.end());
}

/// Prints the PSNR at the trained size, and then of each way against the trained picture averaged down.
void minified(Subject& subject, const Camera& camera) {
    fmt::print("| {} | {:.1f} |", camera.name,
               psnrOf(subject.draw(camera, Way::trained), subject.draw(camera, Way::automatic)));
    for (const int factor : {4, 8, kMostMinified}) {
        const Camera small = shrunk(camera, factor);
        const Image reference = subject.draw(small, Way::trained, factor);
        Image sheet = reference;
        for (const Way way : kWays) {
            const Image image = subject.draw(small, way);
            fmt::print(" {:.1f}{}", psnrOf(reference, image), way == kWays.back() ? " |" : ",");
            appendBelow(sheet, image);
        }
        if (factor == 8)
            writePng(sheet, fmt::format("minified-{}.png", camera.name));
    }
    fmt::print("\n");
}

/// Prints the root mean square, in levels of 255, of the change between frames beyond the reference's own.
void flicker(Subject& subject, const Camera& camera) {
    constexpr int kMinification = 8;
    constexpr int kSteps = 12;
    constexpr double kPixelsPerStep = 0.25;
    const Camera small = shrunk(camera, kMinification);
    std::array<std::vector<int>, kWays.size()> lastErrors;
    std::array<double, kWays.size()> sums{};
    for (int step = 0; step <= kSteps; ++step) {
        const Camera panned = moved(small, {}, step * kPixelsPerStep / small.fx * 180 / std::numbers::pi);
        const Image reference = subject.draw(panned, Way::automatic, kMinification);
        for (std::size_t way = 0; way < kWays.size(); ++way) {
            const Image image = subject.draw(panned, kWays[way]);
            std::vector<int> errors(image.rgba.size());
            std::ranges::transform(image.rgba, reference.rgba, errors.begin(), std::minus<int>());
            for (std::size_t i = 0; i < lastErrors[way].size(); ++i)
                sums[way] += std::pow(errors[i] - lastErrors[way][i], 2);
            lastErrors[way] = std::move(errors);
        }
    }
    fmt::print("| {} |", camera.name);
    for (const double sum : sums)
        fmt::print(" {:.2f} |", std::sqrt(sum / (3.0 * kSteps * small.width * small.height)));
    fmt::print(" {:.2f} |\n", std::sqrt(sums[0] / sums[1]));
}

double meanOf(const Image& image) {
    double sum = 0;
    for (std::size_t i = 0; i < image.rgba.size(); ++i)
        sum += i % 4 < 3 ? image.rgba[i] : 0;
    return sum / (3.0 * image.width * image.height);
}

/// Backs away to 32 times the distance. Prints the least and greatest brightness of each way, as a share of
/// that of the trained picture through a lens that keeps the subject's size, and its largest step.
void dolly(Subject& subject, Camera camera) {
    constexpr int kSide = 1024;
    const double depth = subject.medianDepth(camera);
    camera.width = camera.height = kSide;
    std::array<std::vector<double>, kWays.size()> shares;
    for (int side = kSide; side >= kSide / 32; side -= side / 48 + 1) {
        const double distance = 1.0 * kSide / side;
        Camera far = moved(camera, {0, 0, (1 - distance) * depth});
        far.width = far.height = side;
        Camera zoomed = far;
        zoomed.resize(kSide, kSide);
        const double expected = meanOf(subject.draw(zoomed, Way::trained));
        for (std::size_t way = 0; way < kWays.size(); ++way)
            shares[way].push_back(meanOf(subject.draw(far, kWays[way])) / expected);
    }
    fmt::print("| {} |", camera.name);
    for (const std::vector<double>& each : shares) {
        double step = 0;
        for (std::size_t i = 1; i < each.size(); ++i)
            step = std::max(step, std::abs(each[i] - each[i - 1]));
        fmt::print(" {:.3f} to {:.3f}, {:.3f} |", std::ranges::min(each), std::ranges::max(each), step);
    }
    fmt::print("\n");
}

} // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const std::map<std::string, std::function<void(Subject&, const Camera&)>> commands{
        {"minified", minified}, {"flicker", flicker}, {"dolly", dolly}};
    if (arguments.size() < 3 || arguments.size() > 4 || !commands.contains(arguments[0])) {
        fmt::print(stderr, "usage: render_filter minified|flicker|dolly SOURCE CAMERAS [ZOOM]\n");
        return 2;
    }
    const double zoom = arguments.size() > 3 ? std::stod(arguments[3]) : 1;
    const auto rounded = [&](int side) {
        return kMostMinified * static_cast<int>(std::ceil(zoom * side / kMostMinified));
    };
    Subject subject(arguments[1]);
    for (Camera camera : readCameras(arguments[2])) {
        camera.resize(rounded(camera.width), rounded(camera.height));
        camera.nearPlane = std::min(0.2, subject.medianDepth(camera) / 5);
        commands.at(arguments[0])(subject, camera);
        std::fflush(stdout);
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
