// The files in `stored` are version 1 of .stipple, cooked from the splats below. Every later release must
// read them as they are, so never write them again: a new version gets new files.

#include "core/colour.hpp"
#include "core/covariance.hpp"
#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/dot_stipple/file.hpp"
#include "formats/geo/crs_text.hpp"
#include "io/opener.hpp"
#include "support/files.hpp"
#include "support/made_clips.hpp"
#include "support/splat_errors.hpp"

#include <stipple/convert.hpp>

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

/// Returns a value from -1 to 1 that differs for every splat and column.
float waveAt(std::size_t splat, std::size_t column) {
    return static_cast<float>(std::sin(static_cast<double>((splat + 1) * (column + 3)) * 0.7));
}

Splats wavySplats(std::size_t count, int shDegree) {
    Splats splats{.shDegree = shDegree};
    splats.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
        const auto wave = [&](std::size_t column) { return waveAt(i, column); };
        splats.items[i] = {{static_cast<float>(i), wave(0), wave(1)},
                           {wave(2) - 3, wave(3) - 3, wave(4) - 3},
                           toWxyz(glm::normalize(glm::quat(wave(5), wave(6), wave(7), wave(8)))),
                           {wave(9), wave(10), wave(11)},
                           0.9F + 0.6F * wave(12)};
        for (std::size_t k = 0; k < splats.shStride(); ++k)
            splats.shOf(i)[k] = 0.3F * wave(13 + k);
    }
    return splats;
}

Splats wavyClip() {
    Splats clip = wavySplats(24, 0);
    clip.clip = Clip{2, 24};
    for (std::size_t i = 0; i < clip.size(); ++i) {
        const auto wave = [&](std::size_t column) { return 0.1F * waveAt(i, 20 + column); };
        clip.motions.push_back({.time = 1 + 3 * wave(0),
                                .start = i % 3 == 0 ? 0.5 : -Motion::kForever,
                                .end = i % 4 == 0 ? 1.5 : Motion::kForever,
                                .fade = i % 2 == 0 ? 1 + wave(1) : INFINITY,
                                .velocity = {wave(2), wave(3), wave(4)},
                                .acceleration = {wave(5), wave(6), wave(7)},
                                .jerk = {wave(8), wave(9), wave(10)},
                                .spin = {wave(11), wave(12), wave(13), wave(14)}});
    }
    return clip;
}

Splats straightClip() {
    Splats clip = wavyClip();
    for (Motion& motion : clip.motions)
        motion = {.time = motion.time, .fade = std::min(motion.fade, 2.0F), .velocity = motion.velocity};
    return clip;
}

/// The floater gets a leaf of its own, and its parent's positions take three planes.
Splats flatSplatsWithAFloater() {
    Splats splats = wavySplats(24, 0);
    splats.model = SplatModel::flat;
    for (Splat& splat : splats.items)
        splat.logScale[2] = -INFINITY;
    splats.items.back().position[0] = 65536;
    return splats;
}

/// It has so many splats that its leaves get a page of their own. The second frame is the first, moved by
/// one.
Splats twoFrames() {
    Splats frames{.clip = Clip{2, 1, true}};
    for (const double frame : {0, 1}) {
        for (int i = 0; i < 2500; ++i) {
            frames.items.push_back({.position = {static_cast<float>(i), static_cast<float>(frame), 0}});
            frames.motions.push_back({.start = frame, .end = frame + 1});
        }
    }
    return frames;
}

std::string storedFile(const std::string& name) {
    const std::string path = STIPPLE_STORED_DIR "/" + name;
    inspect(path, {.verify = true});
    return path;
}

/// A rotation is stored as any that gives the same ellipsoid, so covariances are compared.
void expectAlike(const Splats& stored, Splats original) {
    ASSERT_EQ(stored.size(), original.size());
    const Splats ordered = inOrderOf(stored, original);
    for (std::size_t i = 0; i < original.size(); ++i) {
        const glm::dmat3 covariance = covarianceOf(original.items[i]);
        const glm::dmat3 error = covarianceOf(ordered.items[i]) - covariance;
        const double size = covariance[0][0] + covariance[1][1] + covariance[2][2];
        for (int column = 0; column < 3; ++column)
            EXPECT_LT(glm::length(error[column]), 0.08 * size) << i;
        original.items[i].logScale = ordered.items[i].logScale;
        original.items[i].rotation = ordered.items[i].rotation;
    }
    EXPECT_TRUE(sameSplats(ordered, original, {.position = 0.02, .opacity = 0.03, .dc = 0.03, .sh = 0.03}));
}

/// Sums the values of every node of a tree and of its splats, each with a weight of its own, so that no two
/// can change places unnoticed.
class Digest {
public:
    explicit Digest(const std::string& path) : bytes_(openFile(path)), file_(*bytes_) {
        for (const dot_stipple::StoredTree& tree : file_.readTrees(*bytes_, {}))
            add(tree);
    }

    double sum = 0;

private:
    void add(std::initializer_list<double> values) {
        for (const double value : values)
            sum += std::sin(++count_) * std::atan(value);
    }

    void add(const dot_stipple::StoredTree& tree) {
        const dot_stipple::NodeRecord& node = tree.record;
        for (int axis = 0; axis < 3; ++axis)
            add({node.extent.low[axis], node.extent.high[axis], node.shift[axis], node.filterScale[axis]});
        add({node.extent.reach, node.spacing, node.error, 1.0 * node.level, 1e-4 * node.period.start,
             1e-4 * node.period.end});
        if (node.splats > 0) {
            const Splats splats =
                file_.decodeContent(node, file_.read(*bytes_, node.content), file_.manifest().shDegree);
            for (const Splat& splat : splats.items)
                for (int axis = 0; axis < 3; ++axis)
                    add({splat.position[axis], splat.logScale[axis], splat.rotation[axis], splat.dc[axis],
                         splat.opacity});
            for (const float value : splats.sh)
                add({value});
            for (const Motion& motion : splats.motions)
                add({motion.time, motion.fade, motion.velocity[0], motion.acceleration[1], motion.jerk[2],
                     motion.spin[3]});
        }
        for (const dot_stipple::StoredTree& child : tree.children)
            add(child);
    }

    ByteSourcePtr bytes_;
    dot_stipple::File file_;
    int count_ = 0;
};

// Merged splats and the nodes' own values have no original to compare with, so their digests are pinned.
TEST(StoredFiles, EveryNodeDecodesAsItAlwaysDid) {
    for (const auto& [name, sum] : {std::pair("still", 2.592016),
                                    {"placed", -7.4316},
                                    {"joined", 0.686403},
                                    {"clip", -2.474489},
                                    {"straight", 5.655443},
                                    {"sequence", 0.350841}})
        EXPECT_NEAR(Digest(storedFile(name + std::string("-1.stipple"))).sum, sum, 1e-4) << name;
}

TEST(StoredFiles, APlacedStillHasItsLabelsAndItsFirstView) {
    const std::string path = storedFile("placed-1.stipple");
    const Capture capture = dot_stipple::File(*openFile(path)).manifest().capture;
    Splats original = flatSplatsWithAFloater();
    bakeGain(original, capture.labels.gain());
    expectAlike(readSplats(path), original);
    EXPECT_EQ(capture.model, SplatModel::flat);
    EXPECT_TRUE(capture.labels.isEnvironment);
    EXPECT_EQ(capture.labels.exposureEv, 1.5F);
    EXPECT_THAT(capture.labels.whiteBalance, testing::ElementsAre(1.25F, 1, 0.5F));
    EXPECT_TRUE(capture.view.isUpConfirmed);
    EXPECT_EQ(capture.view.start, (StartCamera{{1, 2, 3}, {4, 5, 6}}));
    EXPECT_EQ(capture.view.estimate.value().up, (Vec3{0, -1, 0}));
    EXPECT_EQ(capture.georeference, (Georeference{Place{48.5, 15.25, 300}, "+proj=utm +zone=33"}));
}

TEST(StoredFiles, EveryFormOfCoordinateSystemThatTheyMayHoldIsAccepted) {
    for (const std::string crs :
         {"EPSG:32633+5773", "ESRI:102100", "IGNF:LAMB93", "+proj=utm +zone=33", "PROJCS[]", "PROJCRS[]",
          "GEOGCS[]", "GEOGCRS[]", "GEOCCS[]", "GEODCRS[]", "COMPD_CS[]", "COMPOUNDCRS[]", "BOUNDCRS[]"})
        EXPECT_EQ(crsDefinitionIn(crs), crs);
}

TEST(StoredFiles, AStillHasItsSplatsItsSkyAndAllThatItSays) {
    const std::string path = storedFile("still-1.stipple");
    Splats original = wavySplats(24, 4);
    original.origin = {500000, 5400000, 10};
    original.items[0].logScale[2] = -INFINITY;
    const Splats stored = readSplats(path, {.environment = false});
    expectAlike(stored, original);
    EXPECT_EQ(stored.model, SplatModel::antialiased);
    EXPECT_EQ(stored.filterVariance, 0.1F);
    EXPECT_EQ(stored.trainingPixel, 0.002);
    EXPECT_EQ(stored.up, (Vec3{0, 0, 1}));
    EXPECT_EQ(stored.georeference.crs, "EPSG:32633");
    EXPECT_THAT(stored.comments, testing::Contains("A credit"));
    EXPECT_EQ(readSplats(path).size(), 24 + 5);
}

TEST(StoredFiles, JoinedPartsAreShifted) {
    Splats both = wavySplats(24, 1);
    appendSplats(both, wavySplats(24, 1));
    for (Splat& splat : std::span(both.items).last(24))
        splat.position[2] += 8;
    expectAlike(readSplats(storedFile("joined-1.stipple")), both);
}

TEST(StoredFiles, AClipMovesSpinsAndFades) {
    for (const auto& [name, clip] :
         {std::pair("clip-1.stipple", wavyClip()), {"straight-1.stipple", straightClip()}}) {
        const std::string path = storedFile(name);
        EXPECT_EQ(inspect(path).clip, clip.clip);
        for (const double time : {0.2, 1.0, 1.8})
            expectAlike(readSplats(path, {.time = time}), momentOf(clip, time));
    }
}

TEST(StoredFiles, ASequenceHasItsFramesInPages) {
    const std::string path = storedFile("sequence-1.stipple");
    const ByteSourcePtr bytes = openFile(path);
    EXPECT_GT(dot_stipple::File(*bytes).readTrees(*bytes, {}).at(0).children.at(0).record.childPage.bytes, 0);
    for (const double time : {0.0, 1.0}) {
        const Splats frame = readSplats(path, {.time = time});
        EXPECT_EQ(frame.size(), momentOf(twoFrames(), time).size());
        for (const Splat& splat : frame.items)
            ASSERT_NEAR(splat.position[1], time, 0.05);
    }
}

} // namespace
} // namespace stipple::test
