#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/random_splats.hpp"
#include "support/system.hpp"
#include "support/warnings.hpp"

#include <stipple/camera.hpp>
#include <stipple/convert.hpp>
#include <stipple/cook.hpp>
#include <stipple/image.hpp>
#include <stipple/scene_file.hpp>

#include <gmock/gmock.h>

namespace stipple {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

struct ProtectedFiles : testing::Test {
    void SetUp() override { SKIP_WITHOUT_LABELS(); }

    /// An output of Stipple's, from splats that no other call gives.
    std::string made(const std::string& name, const ConvertOptions& options = {}) {
        writeSplats(test::randomSplats({.count = 40, .seed = ++seed}), folder / name, options);
        return folder / name;
    }

    /// A PLY as a trainer writes it.
    std::string capture(const std::string& name) {
        std::string text = "ply\nformat ascii 1.0\nelement vertex 8\n";
        for (const char* column : {"x", "y", "z", "f_dc_0", "f_dc_1", "f_dc_2", "opacity", "scale_0",
                                   "scale_1", "scale_2", "rot_0", "rot_1", "rot_2", "rot_3"})
            text += std::string("property float ") + column + "\n";
        text += "end_header\n";
        for (int row = 0; row < 8; ++row)
            text += std::to_string(0.01 * ++seed) + " 0 0 0 0 0 2 -3 -3 -3 1 0 0 0\n";
        return folder.write(name, text);
    }

    /// Makes each file new, with the same bytes and no provenance, as a download or a checkout does.
    void copyAll() const {
        for (const auto& [name, bytes] : test::filesIn(folder.path())) {
            fs::remove(folder / name);
            folder.write(name, bytes);
        }
    }

    testing::AssertionResult isRefused(std::string_view reason, const std::function<void()>& call) const {
        const auto before = test::filesIn(folder.path());
        const testing::AssertionResult result = test::throwsError(ErrorKind::io, reason, call);
        return test::filesIn(folder.path()) == before ? result
                                                      : testing::AssertionFailure() << "files changed";
    }

    testing::AssertionResult isRefused(std::string_view reason, const std::vector<std::string>& sources,
                                       const std::string& output, const ConvertOptions& options = {}) const {
        return isRefused(reason, [&] { convert(sources, output, options); });
    }

    static void protect(const std::string& path) { fs::permissions(path, fs::perms::owner_read); }

    test::TempFolder folder;
    std::uint32_t seed = 0;
    std::string a = capture("raw/a.ply");
    std::string b = capture("raw/b.ply");
    const ConvertOptions moved{.transform = {.translation = {1, 0, 0}}};
};

struct ProtectedFormat : ProtectedFiles, testing::WithParamInterface<std::string> {
    std::string named(const std::string& stem) const { return stem + GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(, ProtectedFormat,
                         testing::Values(".ply", ".compressed.ply", ".spz", ".sog", ".glb", ".splat",
                                         ".untoldgs", "/meta.json", "/lod-meta.json"));

TEST_P(ProtectedFormat, AForgottenOutputCostsNoSourceThoughStippleMadeIt) {
    const std::string garden = made(named("all/garden")), kitchen = made(named("all/kitchen"));
    EXPECT_TRUE(isRefused("forgotten", {garden}, kitchen));
    const std::string porch = made(named("all/porch"));
    EXPECT_TRUE(isRefused("forgotten", {garden, kitchen}, porch));
    made(named("all/scan1"));
    const std::string second = made(named("all/scan2")), third = made(named("all/scan10"));
    EXPECT_TRUE(isRefused("forgotten", {second}, third));
    copyAll();
    EXPECT_TRUE(isRefused("forgotten", {second}, third));
    EXPECT_EQ(convert({second, second}, third, {.overwrite = true}).splatsWritten, 80);
}

TEST_P(ProtectedFormat, TheSameOutputTakesAnySourcesAndFlagsAgain) {
    const std::string output = folder / named("raw/out");
    convert({a}, output);
    convert({a}, output, moved);
    convert({b}, output);
    convert({a, b}, output);
    capture("raw/a.ply");
    convert({a, b}, output, moved);
    convert({a, b, capture("raw/c.ply")}, output);
    convert({output}, output, moved);
    convert({a}, output);
    made(named("raw/out"));
    EXPECT_EQ(inspect(output).levels[0], 40);
}

TEST_P(ProtectedFormat, ACopyOfAnOutputIsKnownByItsBytes) {
    const std::string output = folder / named("out");
    convert({a}, output);
    copyAll();
    convert({a}, output);
    copyAll();
    if (GetParam() == ".splat" || GetParam() == ".untoldgs")
        EXPECT_TRUE(isRefused("may be a capture", {b}, output));
    else
        EXPECT_EQ(convert({a, b}, output).splatsWritten, 16);
}

TEST_P(ProtectedFormat, AWriteProtectedFileIsKeptEvenIfItIsTheSource) {
    const std::string output = made(named("out"));
    protect(output);
    EXPECT_TRUE(isRefused("is write-protected", {a}, output));
    EXPECT_TRUE(isRefused("is write-protected", {output}, output));
    convert({a}, output, {.overwrite = true});
    EXPECT_EQ(inspect(output).levels[0], 8);
    EXPECT_EQ(fs::status(output).permissions(), fs::perms::owner_read);
}

TEST_F(ProtectedFiles, ACaptureIsReplacedOnlyIfItIsNamedAsASource) {
    EXPECT_TRUE(isRefused("b.ply: may be a capture", {a}, b));
    EXPECT_TRUE(isRefused("--overwrite", {made("small.spz")}, b));
    EXPECT_TRUE(isRefused("may be a capture", [&] { made("raw/b.ply"); }));
    convert({a, b}, folder / "raw/../raw/./b.ply", moved);
    convert({b}, b, moved);
    EXPECT_TRUE(isRefused("may be a capture", {folder / "small.spz"}, b));
    convert({a}, b, {.overwrite = true});
    EXPECT_EQ(inspect(b).levels[0], 8);
}

TEST_F(ProtectedFiles, OneOfASeriesIsReplacedOnlyFromTheSourcesThatItWasMadeFrom) {
    const std::string first = capture("scan1.ply"), second = capture("scan2.ply"),
                      third = folder / "scan3.ply";
    convert({first}, third);
    EXPECT_TRUE(isRefused("forgotten", {first, second}, third));
    EXPECT_EQ(convert({first}, third, moved).splatsWritten, 8);
}

TEST_F(ProtectedFiles, AJoinWhoseOutputWasForgottenCostsNoPart) {
    std::vector<std::string> parts;
    for (const std::string name : {"north", "south", "east"}) {
        convert({made(name + ".ply")}, folder / (name + ".stipple"));
        parts.push_back(folder / (name + ".stipple"));
    }
    EXPECT_TRUE(isRefused("forgotten", [&] { convert({parts[0], parts[1]}, parts[2]); }));
    convert({parts[0], parts[1]}, folder / "site.stipple");
    EXPECT_EQ(convert(parts, folder / "site.stipple").splatsWritten, 120);
}

TEST_F(ProtectedFiles, NoPartOfASourceTakesItsPlace) {
    Splats splats = test::randomSplats({.count = 40});
    splats.georeference.place = Place{48, 2, 80};
    splats.clip = Clip{};
    splats.motions.resize(splats.size(), {.velocity = {0.1F, 0, 0}});
    const std::string path = folder / "clip.stipple";
    EXPECT_EQ(writeSplats(splats, path).clip, splats.clip);
    const std::string before = test::readFile(path);
    for (const ConvertOptions& options :
         {ConvertOptions{.read = {.time = 0.5}}, {.transform = {.translation = {0, 0, 45}}}})
        EXPECT_TRUE(test::throwsError(ErrorKind::loss, "write to another file",
                                      [&] { convert({path}, path, options); }));
    EXPECT_TRUE(test::readFile(path) == before);
    const std::string still = made("still.stipple");
    EXPECT_TRUE(test::throwsError(ErrorKind::loss, "--level",
                                  [&] { convert({still}, still, {.read = {.level = 1}}); }));
}

TEST_F(ProtectedFiles, ACookReplacesAnyUntoldgsThatItNames) {
    const std::string output = made("out.untoldgs");
    copyAll();
    EXPECT_EQ(cook(a, output).tiers[0].splats, 8);
}

TEST_F(ProtectedFiles, AnOutputThatAnotherProgramWroteIntoIsACapture) {
    const std::string output = made("out.ply");
    capture("out.ply");
    EXPECT_TRUE(isRefused("may be a capture", {a}, output));
}

TEST_F(ProtectedFiles, NoOtherToolsFileIsTakenForAnOutput) {
    SKIP_WITHOUT_SHARED_DATA();
    int tried = 0;
    for (const auto& entry : fs::recursive_directory_iterator(test::sharedData())) {
        const std::string name = entry.path().filename().string();
        const auto ends = [&](const char* ending) { return name.ends_with(ending); };
        if (!std::ranges::any_of(std::array{".ply", ".spz", ".sog", ".glb", ".splat"}, ends) &&
            name != "meta.json" && name != "lod-meta.json")
            continue;
        const test::TempFolder scratch;
        const std::string copy = scratch.write(name, test::readFile(entry));
        EXPECT_TRUE(isRefused("--overwrite", {a}, copy)) << entry;
        ++tried;
    }
    EXPECT_GT(tried, 20);
}

TEST_F(ProtectedFiles, AnInputIsKeptUnderAnyOtherName) {
    SKIP_UNLESS_POSIX("symbolic links");
    const std::string source = made("source.ply");
    fs::create_symlink("source.ply", folder / "soft.ply");
    fs::create_hard_link(source, folder / "hard.ply");
    folder.write("inner.scene.json", R"({"entities": [{"splat": "source.ply"}]})");
    const std::string scene =
        folder.write("a.scene.json", R"({"entities": [{"splat": "inner.scene.json"}]})");
    EXPECT_TRUE(isRefused("are read", {source}, folder / "soft.ply"));
    EXPECT_TRUE(isRefused("are read", {folder / "soft.ply"}, source));
    EXPECT_TRUE(isRefused("are read", {source}, folder / "hard.ply"));
    EXPECT_TRUE(isRefused("are read", {scene}, source));
    EXPECT_TRUE(isRefused("are read", {made("web/lod-meta.json")}, folder / "web/0_0/meta.json"));
    convert({folder / "web"}, folder / "web/lod-meta.json", moved);
    convert({folder / "soft.ply"}, folder / "soft.ply", moved);
    EXPECT_TRUE(fs::is_symlink(folder / "soft.ply"));
}

TEST_F(ProtectedFiles, ACookLeavesWhatOnlyHasTheNameOfATier) {
    const std::string city = folder / "city.untoldgs", third = made("city_lod2.untoldgs");
    const std::string bytes = test::readFile(third);
    for (const bool isCopied : {false, true}) {
        cook(a, city, {.tiers = 2});
        if (isCopied)
            copyAll();
        EXPECT_TRUE(isRefused("city_lod2.untoldgs: is in the way", {b}, city, {.lodLevels = 3}));
        cook(b, city, {.tiers = 2, .overwrite = isCopied});
        EXPECT_EQ(test::readFile(third), bytes);
    }
    made("town_lod0.untoldgs");
    EXPECT_TRUE(isRefused("is in the way", {a}, folder / "town.untoldgs", {.lodLevels = 2}));
    copyAll();
    EXPECT_TRUE(isRefused("is in the way", {a}, folder / "town.untoldgs", {.lodLevels = 2}));
}

TEST_F(ProtectedFiles, TiersGoWithTheirSetUnlessTheyAreReadOrWriteProtected) {
    const std::string city = made("city.untoldgs", {.lodLevels = 4});
    copyAll();
    EXPECT_TRUE(isRefused("are read", {folder / "city_lod1.untoldgs"}, city, {.lodLevels = 2}));
    protect(folder / "city_lod2.untoldgs");
    EXPECT_TRUE(isRefused("is write-protected", {a}, city, {.lodLevels = 3}));
    cook(a, city, {.tiers = 2});
    EXPECT_TRUE(fs::exists(folder / "city_lod2.untoldgs"));
    EXPECT_FALSE(fs::exists(folder / "city_lod3.untoldgs"));
    for (const std::string& source : {a, b})
        EXPECT_EQ(cook(source, city, {.tiers = 0}).tiers.size(), 1);
    EXPECT_FALSE(fs::exists(folder / "city_lod1.untoldgs"));
}

TEST_F(ProtectedFiles, TheImagesOfASogReplaceOnlyThoseThatItsIndexNames) {
    const std::string meta = made("sog/meta.json");
    fs::rename(meta, folder / "sog/garden.json");
    EXPECT_TRUE(isRefused("means_l.webp: is in the way", {a}, meta));
    writeSplats(test::randomSplats({.count = 40, .shDegree = 1}), meta, {.overwrite = true});
    convert({a}, meta);
    EXPECT_FALSE(fs::exists(folder / "sog/shN_labels.webp"));
    EXPECT_TRUE(isRefused("holds JSON", {a}, folder.write("other/meta.json", R"({"title": "mine"})")));
}

TEST_F(ProtectedFiles, AStreamedSogLeavesLevelFoldersThatAreNotItsOwn) {
    const std::string index = made("web/lod-meta.json", {.lodLevels = 1});
    made("web/1_0/meta.json");
    EXPECT_TRUE(isRefused("is in the way", {a}, index, {.lodLevels = 2}));
    fs::remove(folder / "web/0_0/meta.json");
    convert({a}, index, {.lodLevels = 1});
    EXPECT_EQ(inspect(folder / "web/1_0").levels[0], 40);
}

TEST_F(ProtectedFiles, FilesOfTwoFormatsThatFillAFolderAreASourceAndItsOutput) {
    const test::TempFolder small;
    const Splats splats = test::randomSplats({.count = 10});
    writeSplats(splats, small / "garden.ply");
    writeSplats(splats, small / "garden.sog");
    EXPECT_EQ(convert({small / "garden.ply"}, small / "garden.sog", {.decimateCount = 5}).splatsWritten, 5);
}

TEST_F(ProtectedFiles, NoLinkLeadsIntoAnotherScene) {
    SKIP_UNLESS_POSIX("symbolic links");
    made("v1/lod-meta.json", {.lodLevels = 2});
    made("v1/t.untoldgs", {.lodLevels = 2});
    made("v1/one.sog");
    const auto before = test::filesIn(folder / "v1");
    folder.write("v2/lod-meta.json", before.at("lod-meta.json"));
    for (const std::string name : {"0_0", "1_0", "t_lod0.untoldgs", "t_lod1.untoldgs", "one.sog"})
        fs::create_symlink("../v1/" + name, folder / ("v2/" + name));
    fs::create_directories(folder / "v3/0_0");
    for (const std::string name : {"lod-meta.json", "0_0/meta.json", "0_0/sh0.webp"})
        fs::create_symlink(folder / ("v1/" + name), folder / ("v3/" + name));
    EXPECT_TRUE(isRefused("is a link", {a}, folder / "v3/lod-meta.json"));
    convert({a}, folder / "v3/lod-meta.json", {.overwrite = true});
    EXPECT_TRUE(isRefused("0_0: is a link", {a}, folder / "v2/lod-meta.json"));
    EXPECT_TRUE(isRefused("is a link", {a}, folder / "v2/t.untoldgs", {.lodLevels = 2}));
    EXPECT_TRUE(isRefused("is a link", {a}, folder / "v2/one.sog"));
    convert({a}, folder / "v2/lod-meta.json", {.overwrite = true});
    convert({a}, folder / "v2/t.untoldgs", {.lodLevels = 2, .overwrite = true});
    EXPECT_TRUE(test::filesIn(folder / "v1") == before);
    EXPECT_EQ(inspect(folder / "v2", {.verify = true}).levels[0], 8);
}

TEST_F(ProtectedFiles, ASogIsNotWrittenWhereAStreamedSogWouldHideIt) {
    const std::string streamed = made("web/lod-meta.json"), meta = folder / "web/meta.json";
    EXPECT_TRUE(isRefused("opens as the Streamed SOG", {a}, meta));
    test::Warnings warnings;
    convert({folder / "web"}, meta, {}, warnings.control());
    EXPECT_THAT(warnings.text, HasSubstr("opens as the Streamed SOG"));
    convert({a}, meta);
    EXPECT_EQ(inspect(streamed).levels[0], 40);
}

TEST_F(ProtectedFiles, EachKindOfOutputReplacesOnlyItsOwnKindOrText) {
    using Write = std::function<void(const std::string&, const OutputOptions&)>;
    Camera camera{.width = 8, .height = 8};
    camera.setFieldOfView(40);
    const std::vector<Write> kinds{
        [](const auto& path, const auto& options) { writePng({1, 1, {1, 2, 3, 4}}, path, options); },
        [](const auto& path, const auto& options) { writeText(R"({"frames": []})", path, options); },
        [&](const auto& path, const auto& options) { writeScene({{{a}}}, path, options); },
        [&](const auto& path, const auto& options) { writeCameras({camera}, path, options); }};
    made("sog/meta.json");
    const std::string path = folder / "file";
    for (const Write& write : kinds) {
        for (const std::string& other : {a, folder / "sog/meta.json", folder / "sog/sh0.webp"})
            EXPECT_TRUE(isRefused("holds", [&] { write(other, {}); }));
        write(folder.write("file", "text"), {});
        write(path, {});
        EXPECT_TRUE(isRefused("are read", [&] { write(path, {.inputs = {path}}); }));
        for (const Write& other : kinds)
            EXPECT_TRUE(&other == &write || isRefused("holds", [&] { other(path, {}); }));
        write(capture("file"), {.overwrite = true});
    }
}

} // namespace
} // namespace stipple
