// Captures with random combinations of traits go through every pair of formats. Each must end with the same
// picture, as the oracle draws it, or with a refusal that names a trait which the capture has.

#include "core/bake.hpp"
#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "render/oracle.hpp"
#include "support/files.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/warnings.hpp"

#include <stipple/convert.hpp>
#include <stipple/error.hpp>

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <random>

namespace stipple {
namespace {

constexpr std::ptrdiff_t kCount = 3000;

struct Target {
    std::string label;
    std::string name;
    ConvertOptions options;

    /// The words by which it may refuse a trait. It must hold every other.
    std::vector<std::string> refusals;
};

void PrintTo(const Target& target, std::ostream* stream) {
    *stream << target.label;
}

const std::vector<Target>& targets() {
    static const std::vector<Target> all{
        {"Ply", "a.ply"},
        {"CompressedPly", "a.compressed.ply"},
        {"Glb", "a.glb"},
        {"Spz4", "a.spz", {}, {"origin", "floaters"}},
        {"Spz3", "a.spz", {.spzVersion = 3}, {"origin", "floaters"}},
        {"Sog2", "a.sog", {}, {"wide"}},
        {"Sog3", "meta.json", {.sogVersion = 3}, {"wide"}},
        {"StreamedSog", "lod-meta.json", {.lodLevels = 1}},
        {"Untoldgs", "a.untoldgs", {}, {"origin"}},
        {"DotSplat", "a.splat", {}, {"origin", "antialiased"}},
        {"DotStipple", "a.stipple", {.effort = 0}},
    };
    return all;
}

/// Each is named by the word that a message about it has.
using Traits = std::vector<std::string>;

bool has(const Traits& traits, std::string_view trait) {
    return std::ranges::count(traits, trait) > 0;
}

Traits randomTraits(std::mt19937& random) {
    Traits traits;
    for (const char* trait :
         {"origin", "up", "antialiased", "exposure", "credit", "environment", "label", "floaters", "wide"})
        if (random() % 3 == 0)
            traits.emplace_back(trait);
    return traits;
}

/// A gain on linear light, written out apart from the product's. The splats have no SH.
void expose(Splats& splats, double gain) {
    for (Splat& splat : splats.items) {
        for (float& dc : splat.dc) {
            const double encoded = 0.5 + kShDc * dc;
            const double linear =
                gain * (encoded > 0.04045 ? std::pow((encoded + 0.055) / 1.055, 2.4) : encoded / 12.92);
            dc = static_cast<float>(
                ((linear > 0.0031308 ? 1.055 * std::pow(linear, 1 / 2.4) - 0.055 : 12.92 * linear) - 0.5) /
                kShDc);
        }
    }
}

class Trial {
public:
    explicit Trial(Traits traits) : traits_(std::move(traits)) {
        // Antialiased splats are small, since only then does their filter show.
        const float shrinking = has(traits_, "antialiased") ? 2 : 0;
        splats_ = test::randomSplats(
            {.count = kCount, .minLogScale = -4.5F - shrinking, .maxLogScale = -3.5F - shrinking});
        if (has(traits_, "wide"))
            for (std::size_t i = 0; i < splats_.size(); ++i)
                splats_.items[i].position[0] += i % 2 == 0 ? 700 : -700;
        for (std::size_t i = 0; has(traits_, "floaters") && i < 6; ++i)
            splats_.items[i].position[i % 3] = i < 3 ? 1e6F : -1e6F;
        if (has(traits_, "origin"))
            splats_.origin = {500123, 5400456, 0};
        if (has(traits_, "up"))
            splats_.up = Vec3{0, 0, 1};
        if (has(traits_, "antialiased"))
            splats_.model = SplatModel::antialiased;
        if (has(traits_, "credit"))
            splats_.comments = {"A credit"};
        if (has(traits_, "label"))
            splats_.columns = {{"label", ColumnType::u8}};
        splats_.columnValues.assign(splats_.size() * splats_.columns.size(), 7);

        sky_ = test::randomSplats({.count = 60, .seed = 2, .minLogScale = -2, .maxLogScale = -1});
        bakeTransform(sky_, Transform::compose({centreX(), 0, 9}, {}, {4, 4, 1}));
        sky_.origin = splats_.origin;
        sky_.model = splats_.model;
    }

    /// The PSNR of the result against the capture. Throws if either conversion refuses.
    double through(const Target& first, const Target& second) {
        test::savePly(splats_, folder_ / "source.ply");
        const std::string scene = folder_.write(
            "a.scene.json",
            fmt::format(R"({{"entities": [{{"splat": "source.ply", "exposureOffsetEV": {}}}]}})",
                        exposureEv()));
        ConvertOptions options = first.options;
        if (has(traits_, "environment"))
            options.environment = test::savePly(sky_, folder_ / "sky.ply");
        convert({scene}, folder_ / ("1/" + first.name), options, warnings_.control());
        convert({folder_ / ("1/" + first.name)}, folder_ / ("2/" + second.name), second.options,
                warnings_.control());
        result_ = readSplats(folder_ / ("2/" + second.name), {.columns = true});

        std::vector<test::Placed> wanted{{splats_}};
        expose(wanted[0].splats, std::exp2(exposureEv()));
        if (has(traits_, "environment"))
            wanted.push_back({sky_});
        const bool wasTurned = warnings_.text.find("turned to stand upright") != std::string::npos;
        return test::layerPsnr(
            test::drawOracle(wanted, cameraAfter({})),
            test::drawOracle({{result_}}, cameraAfter(wasTurned ? uprightTurn(*splats_.up) : Transform{})));
    }

    /// What does not show in the picture is in the result, or was named in a warning.
    void expectNothingLostInSilence() const {
        const auto wasToldOf = [&](std::string_view word) {
            return warnings_.text.find(word) != std::string::npos;
        };
        EXPECT_TRUE(!has(traits_, "credit") || result_.comments == splats_.comments || wasToldOf("A credit"));
        EXPECT_TRUE(!has(traits_, "label") || std::ranges::count(result_.columnValues, 7) == kCount ||
                    wasToldOf("label"));
        EXPECT_TRUE(!has(traits_, "up") || result_.up == splats_.up || wasToldOf("the capture's up"));
    }

private:
    double centreX() const { return has(traits_, "wide") ? 700 : 0; }
    double exposureEv() const { return has(traits_, "exposure") ? -1.5 : 0; }

    Camera cameraAfter(const Transform& turn) const {
        const auto place = [&](const Vec3& point) {
            return turn.apply(toArray(toGlm(point) + toGlm(splats_.origin)));
        };
        Camera camera{.width = 120, .height = 120};
        camera.setFieldOfView(40);
        camera.lookAt(place({centreX(), 0, -4}), place({centreX(), 0, 0}), turn.apply(kUsualUp));
        return camera;
    }

    Traits traits_;
    test::TempFolder folder_;
    test::Warnings warnings_;
    Splats splats_;
    Splats sky_;
    Splats result_;
};

struct FormatPairs : testing::TestWithParam<Target> {};

INSTANTIATE_TEST_SUITE_P(From, FormatPairs, testing::ValuesIn(targets()), testing::PrintToStringParamName());

TEST_P(FormatPairs, EndWithTheSamePictureOrARefusalThatNamesTheTrait) {
    // The floor is what the pair scores on a capture without traits. Traits may cost a few decibels more,
    // since they widen ranges; a lost one scores under 25 dB.
    constexpr double kMargin = 6, kEnough = 34;
    constexpr int kRounds = 3;
    const Target& first = GetParam();
    std::mt19937 random(
        static_cast<unsigned>(std::ranges::find(targets(), first.label, &Target::label) - targets().begin()));
    int pictures = 0;
    for (const Target& second : targets()) {
        const double floor = Trial({}).through(first, second);
        EXPECT_GT(floor, kEnough) << second.label;
        for (int round = 0; round < kRounds; ++round) {
            const Traits traits = randomTraits(random);
            SCOPED_TRACE(fmt::format("to {} with {}", second.label, traits));
            try {
                Trial trial(traits);
                EXPECT_GT(trial.through(first, second), std::min(floor - kMargin, kEnough));
                trial.expectNothingLostInSilence();
                ++pictures;
            } catch (const Error& error) {
                const auto explains = [&](const std::string& trait) {
                    return (has(first.refusals, trait) || has(second.refusals, trait)) &&
                           std::string_view(error.what()).find(trait) != std::string::npos;
                };
                EXPECT_TRUE(error.kind() == ErrorKind::loss && std::ranges::any_of(traits, explains))
                    << error.what();
            }
        }
    }
    EXPECT_GE(pictures, std::ssize(targets()));
}

} // namespace
} // namespace stipple
