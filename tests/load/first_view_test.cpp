#include "core/bake.hpp"
#include "core/math.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/made_scenes.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/warnings.hpp"

#include <stipple/convert.hpp>
#include <stipple/scene_file.hpp>

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

using testing::HasSubstr;

constexpr Vec3 kZ{0, 0, 1};

Transform turnedBy(const Vec3& degrees) {
    return Transform::compose({}, Quaternion::fromEulerDegrees(degrees));
}

double degreesBetween(const Vec3& a, const Vec3& b) {
    return glm::degrees(
        std::acos(std::min(glm::dot(glm::normalize(toGlm(a)), glm::normalize(toGlm(b))), 1.0)));
}

class FirstViews : public testing::Test {
protected:
    std::string saved(Splats splats, const Transform& transform = {}) const {
        bakeTransform(splats, transform);
        return savePly(std::move(splats), folder / "a.ply");
    }

    static FirstView viewOf(const std::string& source) { return inspect(source).firstView.value(); }

    const TempFolder folder;
};

TEST_F(FirstViews, FindUpAndTheKindOnEveryAxis) {
    for (const auto& [splats, kind] : {std::pair{madeRoom(), SubjectKind::interior},
                                       {madeSite(), SubjectKind::site},
                                       {madeStatue(), SubjectKind::object}}) {
        for (const Vec3& degrees :
             {Vec3{}, Vec3{90, 0, 0}, Vec3{180, 0, 0}, Vec3{-90, 0, 0}, Vec3{0, 90, 0}, Vec3{0, -90, 0}}) {
            const Transform turn = turnedBy(degrees);
            const FirstView view = viewOf(saved(splats, turn));
            EXPECT_LT(degreesBetween(view.up, turn.apply(kZ)), 1e-3)
                << static_cast<int>(kind) << testing::PrintToString(degrees);
            EXPECT_EQ(view.kind, kind);
        }
    }
}

TEST_F(FirstViews, LevelATiltedPlace) {
    for (const Splats& splats : {madeRoom(), madeSite()})
        for (const Vec3& degrees : {Vec3{94, 0, 0}, Vec3{100, 7, 30}, Vec3{37, 141, 65}})
            EXPECT_LT(
                degreesBetween(viewOf(saved(splats, turnedBy(degrees))).up, turnedBy(degrees).apply(kZ)), 1)
                << testing::PrintToString(degrees);
}

TEST_F(FirstViews, StandInTheRoomAboveTheSiteAndBeforeTheStatue) {
    const FirstView room = viewOf(saved(madeRoom()));
    const auto [x, y, z] = room.camera.position;
    EXPECT_TRUE(std::abs(x) < 2.8 && std::abs(y) < 1.8 && z > 1 && z < 2) << x << ' ' << y << ' ' << z;
    EXPECT_GT(glm::distance(toGlm(room.target), toGlm(room.camera.position)), 2);

    const Vec3 site = viewOf(saved(madeSite())).camera.position;
    EXPECT_TRUE(std::abs(site[0]) < 30 && std::abs(site[1]) < 20 && site[2] > 1 && site[2] < 10)
        << testing::PrintToString(site);

    for (const double heading : {0, 90, 180, 270}) {
        const Transform turn = turnedBy({0, 0, heading});
        EXPECT_LT(
            degreesBetween(viewOf(saved(madeStatue(), turn)).camera.position, turn.apply(Vec3{1, 0, 0})), 75)
            << heading;
    }
}

TEST_F(FirstViews, WithNothingToGoByAreUnsureAndFollowTheFileOrHabit) {
    Splats cloud = randomSplats({.count = 4000});
    EXPECT_EQ(viewOf(saved(cloud)).up, kUsualUp);
    EXPECT_FALSE(viewOf(saved(cloud)).isUpSure);
    cloud.up = kZ;
    EXPECT_EQ(viewOf(saved(cloud)).up, kZ);

    // A painting is flat, but nothing stands on it.
    cloud.up.reset();
    EXPECT_EQ(viewOf(saved(cloud, Transform::compose({}, {}, {1, 1, 0.01}))).up, kUsualUp);
    EXPECT_EQ(viewOf(saved(cloud, Transform::compose({}, {}, {1e-30, 1e-30, 1e-30}))).up, kUsualUp);
}

TEST_F(FirstViews, OverruleAFileAloudButNeverAPerson) {
    Splats site = madeSite();
    site.up = kUsualUp;
    Warnings warnings;
    EXPECT_EQ(inspect(saved(site), {}, warnings.control()).firstView.value().up, kZ);
    EXPECT_THAT(warnings.text, HasSubstr("says that up is (0, -1, 0), but its splats stand along (0, 0, 1)"));

    const StartCamera start{{1, 2, 30.5}, {0, 1, 0}};
    const std::string source = saved(madeStatue());
    for (const char* name : {"b.ply", "b.compressed.ply", "b.sog", "b/lod-meta.json", "b.glb", "b.stipple"}) {
        convert({source}, folder / name, {.up = Vec3{2, 0, 0}, .start = start, .effort = 0});
        const FirstView view = viewOf(folder / name);
        EXPECT_LT(degreesBetween(view.up, {1, 0, 0}), 1e-3) << name;
        EXPECT_TRUE(view.isUpSure && view.camera.position == start.position && view.target == start.target)
            << name;
    }
    EXPECT_TRUE(throwsError(ErrorKind::invalidArgument, "not the same point",
                            [&] { convert({source}, folder / "c.ply", {.start = StartCamera{}}); }));
}

TEST_F(FirstViews, AreKeptByACookAndBakedByUpright) {
    const std::string source = saved(madeRoom(), turnedBy({20, 50, 0}));
    const FirstView before = viewOf(source);
    convert({source}, folder / "a.stipple", {.effort = 0});
    EXPECT_EQ(viewOf(folder / "a.stipple").camera.position, before.camera.position);
    EXPECT_EQ(inspect(folder / "a.stipple").up, std::nullopt);

    for (const auto& [name, sky] : {std::pair{"b.ply", kUsualUp},
                                    {"b.spz", kUsualUp},
                                    {"b.glb", kUsualUp},
                                    {"b.untoldgs", Vec3{0, 1, 0}}}) {
        convert({source}, folder / name, {.upright = true});
        // Only an upright room is this low. Splats lie a little behind its floor and ceiling.
        const SourceInfo info = inspect(folder / name);
        EXPECT_NEAR(sky[1] * (sky[1] > 0 ? info.bounds.max : info.bounds.min)[1], 2.78, 0.05) << name;
        EXPECT_LT(degreesBetween(info.firstView.value().up, sky), 1e-3) << name;
    }
    EXPECT_NEAR(-viewOf(folder / "b.ply").camera.position[1],
                glm::dot(toGlm(before.camera.position), toGlm(before.up)), 1e-6);
}

TEST_F(FirstViews, ComeFromASceneFileThatHasThem) {
    const SceneFile scene{{{saved(madeStatue())}}, "", "", Vec3{0, 1, 0}, StartCamera{{5, 0, 0}, {0, 0, 1}}};
    writeScene(scene, folder / "a.scene.json");
    convert({folder / "a.scene.json"}, folder / "b.ply", {.transform = {.translation = {1, 0, 0}}});
    EXPECT_EQ(viewOf(folder / "a.scene.json").camera.position, (Vec3{5, 0, 0}));
    EXPECT_EQ(viewOf(folder / "b.ply").camera.position, (Vec3{6, 0, 0}));
    EXPECT_EQ(viewOf(folder / "b.ply").up, scene.up);

    // An application may have had its own use for the key.
    EXPECT_EQ(readScene(folder.write("b.scene.json", R"({"up": "high", "entities": []})")).otherKeys,
              R"({"up":"high"})");
}

TEST_F(FirstViews, TakeTheTrainersCamerasOnlyIfTheyFaceTheSplats) {
    const std::string source = saved(randomSplats({.count = 4000}));
    const Vec3 up{0.6, 0, 0.8};
    const auto writeRing = [&](double facing) {
        std::vector<Camera> cameras(12);
        for (std::size_t i = 0; i < cameras.size(); ++i) {
            const glm::dvec3 eye =
                glm::angleAxis(0.5 * static_cast<double>(i), toGlm(up)) * glm::dvec3(0, 5, 0) + toGlm(up);
            cameras[i].lookAt(toArray(eye), toArray((1 - facing) * eye), up);
        }
        writeCameras(cameras, folder / "cameras.json");
        return cameras;
    };
    const std::vector<Camera> ring = writeRing(1);
    const FirstView view = viewOf(source);
    EXPECT_LT(degreesBetween(view.up, up), 0.5);
    EXPECT_TRUE(std::ranges::any_of(ring, [&](const Camera& camera) {
        return glm::distance(toGlm(camera.position), toGlm(view.camera.position)) < 0.01;
    }));
    writeRing(-1);
    EXPECT_EQ(viewOf(source).up, kUsualUp);
    folder.write("cameras.json", "[junk");
    EXPECT_EQ(viewOf(source).up, kUsualUp);
}

TEST_F(FirstViews, TheBulkLeavesOutStrays) {
    Splats site = madeSite();
    site.items[0].position = {9000, 0, 0};
    const SourceInfo info = inspect(saved(site));
    EXPECT_EQ(info.bounds.max[0], 9000);
    EXPECT_NEAR(info.bulk.max[0], 30, 1);
    EXPECT_EQ(info.bytes, std::filesystem::file_size(folder / "a.ply"));
}

} // namespace
} // namespace stipple::test
