// The expected coordinates are what PROJ's cs2cs prints.

#include "core/covariance.hpp"
#include "core/earth.hpp"
#include "core/sh.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/system.hpp"
#include "support/warnings.hpp"

#include <stipple/convert.hpp>

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

using testing::HasSubstr;

constexpr const char* kUtm = "EPSG:32633";

/// The marks of the survey, in Earth-centred coordinates and in the next zone.
constexpr std::array<Vec3, 4> kEarthCentred{{{4377486.0627, 1069380.0458, 4498979.4799},
                                             {4376250.5710, 1074226.2480, 4499040.7032},
                                             {4375921.5386, 1065337.5631, 4501372.7642},
                                             {4380992.2609, 1070317.5836, 4495535.9503}}};
constexpr std::array<Vec3, 4> kInNextZone{{{871684.1078, 5010096.8485, 200},
                                           {876678.3160, 5010468.6366, 210},
                                           {867928.0436, 5013332.3143, 150},
                                           {872055.7325, 5005102.7651, 320}}};

/// One mark lies in the middle, and three 5 km from it.
Splats survey(const std::string& crs = kUtm) {
    Splats splats = randomSplats({.count = 4, .shDegree = 2});
    splats.origin = {400000, 5000000, 0};
    splats.items[0].position = {0, 0, 200};
    splats.items[1].position = {5000, 0, 210};
    splats.items[2].position = {-3500, 3500, 150};
    splats.items[3].position = {0, -5000, 320};
    splats.georeference.crs = crs;
    return splats;
}

glm::dvec3 centreOf(const Splats& splats, std::size_t index) {
    return toGlm(splats.origin) + glm::dvec3(toGlm(splats.items[index].position));
}

class Coordinates : public testing::Test {
protected:
    Splats converted(const Splats& splats, const std::string& name, const ConvertOptions& options = {}) {
        convert({savePly(splats, folder / "in.ply")}, folder / name, options, warnings.control());
        return readSplats(folder / name);
    }

    testing::AssertionResult isRefused(ErrorKind kind, std::string_view text, const Splats& splats,
                                       const ConvertOptions& options) {
        return throwsError(kind, text, [&] { converted(splats, "refused.ply", options); });
    }

    const TempFolder folder;
    Warnings warnings;
};

TEST_F(Coordinates, HeadersStateASystemInSeveralWaysAndProseDoesNot) {
    const auto stated = [](const std::string& comment) {
        Capture capture;
        interpretComments({comment}, capture);
        EXPECT_EQ(capture.comments.empty(), !capture.georeference.empty()) << comment;
        return capture.georeference.crs;
    };
    for (const char* comment :
         {"epsg 32633", "EPSG:32633", "crs epsg:32633", "CRS: EPSG:32633", "srs=EPSG:32633", "crs 32633",
          "CRS: EPSG 32633", "crs \"EPSG:32633\"", "CRS: urn:ogc:def:crs:EPSG::32633",
          "CRS: WGS 84 / UTM zone 33N (EPSG:32633)"})
        EXPECT_EQ(stated(comment), kUtm) << comment;
    EXPECT_EQ(stated("CRS: EPSG:32633 + EPSG:5773"), "EPSG:32633+5773");
    EXPECT_EQ(stated("crs +proj=utm +zone=33"), "+proj=utm +zone=33");
    EXPECT_EQ(stated(R"(projection PROJCS["A b"])"), R"(PROJCS["A b"])");
    for (const char* comment :
         {"epsg 0", "epsg -1", "epsg", "crs ", "crs is unknown", "crs EPSG:", "projection by Ann",
          "projection 360", "srs from EPSG:4326 to EPSG:32633", "Geographic place: 91 0 0"})
        EXPECT_EQ(stated(comment), "");
}

TEST_F(Coordinates, ASurveyWithoutASystemIsNoTilesetInSilence) {
    converted(survey(""), "site/tileset.json");
    EXPECT_THAT(warnings.text, HasSubstr("no place on the Earth"));
}

TEST_F(Coordinates, APlaceFollowsTheSplatsWhereTheyOverruleTheFile) {
    SKIP_WITHOUT_SHARED_DATA();
    // The trainer states -y, and the table is tilted by 40 degrees against that.
    const std::string tilted = sharedData("captures/yashica-t4/yashica-t4-top8192.ply");
    convert({tilted}, folder / "placed.ply", {.place = Place{48, 2, 80}}, warnings.control());
    convert({tilted}, folder / "upright.ply", {.upright = true});
    const auto heightOf = [&](const char* name) {
        const Bounds box = inspect(folder / name).bounds;
        return box.max[1] - box.min[1];
    };
    EXPECT_NEAR(heightOf("placed.ply"), heightOf("upright.ply"), 1e-3);
}

TEST_F(Coordinates, FormatsKeepTheGeoreferenceOrWarn) {
    SKIP_UNLESS_POSIX("PROJ");
    const Splats local = randomSplats({.count = 20});
    const Place place{-33.856789012, 151.215, 12.5};
    for (const char* name : {"a.ply", "a.compressed.ply", "a.stipple", "a.sog", "a.glb", "a/lod-meta.json"}) {
        EXPECT_EQ(converted(local, name, {.read = {.crs = "epsg:32633"}}).georeference,
                  Georeference{.crs = kUtm})
            << name;
        EXPECT_EQ(converted(local, name, {.up = Vec3{0, 0, 1}, .place = place}).georeference,
                  Georeference{place})
            << name;
    }
    EXPECT_THAT(warnings.text, testing::Not(HasSubstr("Earth")));
    converted(local, "a.splat", {.read = {.crs = kUtm}});
    EXPECT_THAT(warnings.text,
                HasSubstr("cannot record where on the Earth the capture lies: CRS: EPSG:32633"));
}

TEST_F(Coordinates, AnEditThatMovesTheSplatsDropsItWithAWarning) {
    EXPECT_EQ(converted(survey(), "a.ply", {.minOpacity = 0.001F}).georeference.crs, kUtm);
    for (const ConvertOptions& options :
         {ConvertOptions{.transform = {.translation = {1, 0, 0}}}, ConvertOptions{.upright = true}}) {
        warnings.text.clear();
        EXPECT_TRUE(converted(survey(), "a.ply", options).georeference.empty());
        EXPECT_THAT(warnings.text, HasSubstr("the georeference is left out"));
    }
}

TEST_F(Coordinates, MarksLandWhereProjPutsThemAndComeBack) {
    SKIP_UNLESS_POSIX("PROJ");
    const Splats local = converted(survey(), "local.ply", {.toCrs = "local"});
    const Transform toEarth = earthFrameAt(local.georeference.place.value()) * kToEastNorthUp;
    const Splats next = converted(survey(), "next.ply", {.toCrs = "EPSG:32632"});
    for (std::size_t i = 0; i < local.size(); ++i) {
        EXPECT_LT(glm::distance(toGlm(toEarth.apply(toArray(centreOf(local, i)))), toGlm(kEarthCentred[i])),
                  1e-3);
        EXPECT_LT(glm::distance(centreOf(next, i), toGlm(kInNextZone[i])), 1e-3);
    }
    const Splats back = converted(local, "back.ply", {.toCrs = kUtm});
    for (std::size_t i = 0; i < back.size(); ++i)
        EXPECT_LT(glm::distance(centreOf(back, i), centreOf(survey(), i)), 1e-3);
    EXPECT_EQ(back.up, (Vec3{0, 0, 1}));
}

TEST_F(Coordinates, ShapesAndShTurnWithTheGrid) {
    SKIP_UNLESS_POSIX("PROJ");
    const Splats before = survey();
    const Splats after = converted(before, "next.ply", {.toCrs = "EPSG:32632"});
    // The grids differ by over 4 degrees, which the first two marks show.
    const glm::dvec3 east = (toGlm(kInNextZone[1]) - toGlm(kInNextZone[0])) / 5000.0;
    const glm::dmat3 map(east.x, east.y, 0, -east.y, east.x, 0, 0, 0, 1);
    const auto covarianceOf = [](const Splat& splat) {
        return scaledAxes(splat) * glm::transpose(scaledAxes(splat));
    };
    const glm::dmat3 wanted = map * covarianceOf(before.items[0]) * glm::transpose(map);
    for (int axis = 0; axis < 3; ++axis)
        EXPECT_LT(glm::distance(covarianceOf(after.items[0])[axis], wanted[axis]),
                  2e-3 * (wanted[0][0] + wanted[1][1] + wanted[2][2]));
    EXPECT_LT(glm::distance(colourSeenAlong(after.items[0], after.shOf(0), glm::normalize(map[0])),
                            colourSeenAlong(before.items[0], before.shOf(0), {1, 0, 0})),
              1e-3);
}

TEST_F(Coordinates, ASurveyComesBackFromATilesetInItsOwnSystem) {
    SKIP_UNLESS_POSIX("PROJ");
    converted(survey(), "site/tileset.json", {.plainTiles = true});
    convert({folder / "site/tileset.json"}, folder / "back.ply");
    const Splats back = readSplats(folder / "back.ply");
    EXPECT_EQ(back.georeference, Georeference{.crs = kUtm});
    for (std::size_t i = 0; i < back.size(); ++i) {
        double nearest = INFINITY;
        for (std::size_t j = 0; j < back.size(); ++j)
            nearest = std::min(nearest, glm::distance(centreOf(back, j), centreOf(survey(), i)));
        EXPECT_LT(nearest, 1e-3);
    }
    EXPECT_EQ(back.size(), 4U);
}

TEST_F(Coordinates, FeetBecomeMetres) {
    SKIP_UNLESS_POSIX("PROJ");
    const Splats feet{.items = {{.position = {0, 0, 100}}},
                      .origin = {990000, 200000, 0},
                      .georeference = {.crs = "EPSG:2263"}};
    const Splats metres = converted(feet, "a.ply", {.toCrs = "local"});
    const Place place = placeAt(metres.georeference, toArray(centreOf(metres, 0)));
    EXPECT_NEAR(place.latitude, 40.7156286295, 1e-8);
    EXPECT_NEAR(place.longitude, -73.9792580383, 1e-8);
    EXPECT_NEAR(place.height, 30.48, 1e-3);
    for (const float logScale : metres.items[0].logScale)
        EXPECT_NEAR(std::exp(logScale), 0.3048, 1e-4);
}

TEST_F(Coordinates, HeightsAboveTheSeaNeedTheirGeoid) {
    SKIP_UNLESS_POSIX("PROJ");
    EXPECT_EQ(describeCrs(kUtm).verticalDatum, "");
    EXPECT_EQ(describeCrs("EPSG:32633+5773").verticalDatum, "EGM96 geoid");
    EXPECT_NEAR(placeAt({.crs = "EPSG:32633+5773"}, {400000, 5000000, 200}).height, 244.5627, 1e-3);
    const std::string lacking = "+proj=utm +zone=33 +datum=WGS84 +geoidgrids=absent.tif +vunits=m";
    EXPECT_TRUE(isRefused(ErrorKind::unsupported, "absent.tif, which is not installed", survey(lacking),
                          {.toCrs = "local"}));
    // Within one vertical system the grid does not matter.
    EXPECT_NEAR(centreOf(converted(survey("EPSG:32633+3855"), "a.ply", {.toCrs = "EPSG:32632+3855"}), 3).z,
                320, 1e-3);
}

TEST_F(Coordinates, APlaceTakesTheCapturesZeroUpAndHeading) {
    const Splats local{.items = {{.position = {0, 10, 2}}}, .origin = {0, 5, 0}, .up = Vec3{0, 0, 1}};
    const Splats placed = converted(local, "a.ply", {.place = Place{45, 13, 100}, .heading = 90});
    EXPECT_LT(glm::distance(centreOf(placed, 0), glm::dvec3(15, -2, 0)), 1e-5);
    EXPECT_EQ(placed.up, (Vec3{0, -1, 0}));
}

TEST_F(Coordinates, SourcesInDifferentSystemsMergeInTheFirst) {
    SKIP_UNLESS_POSIX("PROJ");
    converted(survey(), "next.stipple", {.toCrs = "EPSG:32632"});
    converted(survey(), "local.ply", {.toCrs = "local"});
    const std::string first = savePly(survey(), folder / "first.ply");
    convert({first, folder / "local.ply"}, folder / "all.ply");
    const Splats all = readSplats(folder / "all.ply");
    ASSERT_EQ(all.size(), 8U);
    EXPECT_EQ(all.georeference.crs, kUtm);
    for (std::size_t i = 0; i < 4; ++i)
        EXPECT_LT(glm::distance(centreOf(all, i + 4), centreOf(all, i)), 1e-3);

    // Cooked parts are joined as they are stored, but only if they share their system.
    convert({first}, folder / "first.stipple");
    convert({folder / "first.stipple", folder / "next.stipple"}, folder / "all.stipple");
    EXPECT_NEAR(inspect(folder / "all.stipple").bounds.max[0], 405000, 0.5);
    const std::string scene =
        folder.write("a.scene.json", R"({"entities": [{"splat": "first.ply"}, {"splat": "next.stipple"}]})");
    EXPECT_NEAR(inspect(scene).bounds.max[0], 405000, 0.5);
}

TEST_F(Coordinates, BadSystemsAndPlacesAreRefused) {
    SKIP_UNLESS_POSIX("PROJ");
    constexpr ErrorKind kWrong = ErrorKind::invalidArgument;
    EXPECT_TRUE(isRefused(kWrong, "that PROJ knows", survey(""), {.read = {.crs = "EPSG:99999999"}}));
    EXPECT_TRUE(isRefused(kWrong, "give a code", survey(""), {.read = {.crs = "utm"}}));
    EXPECT_TRUE(isRefused(kWrong, "splats need lengths", survey("EPSG:4326"), {.toCrs = kUtm}));
    EXPECT_TRUE(isRefused(kWrong, "names a path", survey("+proj=utm +zone=33 +nadgrids=" + (folder / "a")),
                          {.toCrs = kUtm}));
    EXPECT_TRUE(isRefused(kWrong, "add --crs or --place", survey(""), {.toCrs = kUtm}));
    EXPECT_TRUE(isRefused(kWrong, "for a local capture", survey(), {.place = Place{}}));
    EXPECT_TRUE(isRefused(kWrong, "latitude from -90 to 90", survey(""), {.place = Place{91, 0, 0}}));
    Splats strayed = survey();
    strayed.items[3].position[0] = 1e12F;
    EXPECT_TRUE(isRefused(ErrorKind::unsupported, "out of reach", strayed, {.toCrs = "local"}));
    EXPECT_FALSE(std::filesystem::exists(folder / "refused.ply"));
}

} // namespace
} // namespace stipple::test
