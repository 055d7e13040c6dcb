#include "support/mesh_files.hpp"
#include "support/program.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/system.hpp"

#include <stipple/convert.hpp>

#include <gmock/gmock.h>

namespace stipple::test {
namespace {

using Arguments = std::vector<std::string>;
using testing::HasSubstr;
using testing::StartsWith;

struct GaussianLink : testing::Test {
    void SetUp() override {
        Model model = modelOf({boxMesh()});
        model.nodes = {{}, model.nodes[0], model.nodes[0]};
        saveModel(model, folder, "a.untold");
        convert({savePly(randomSplats({.count = 200}), folder / "a.ply")}, payload);
    }

    Outcome run(Arguments flags) const {
        flags.insert(flags.begin(), {"gaussian-link", "--untold", scene});
        return runProgram(flags);
    }

    /// Links entity 1 in place, and returns the listing.
    std::string set(Arguments flags) const {
        flags.insert(flags.end(), {"--entity", "1", "--payload", payload, "--in-place"});
        const Outcome outcome = run(flags);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return run({"--list"}).out;
    }

    void expectRefused(int status, const std::string& text, const Arguments& flags) const {
        const auto before = filesIn(folder.path());
        const Outcome outcome = run(flags);
        EXPECT_EQ(outcome.status, status) << testing::PrintToString(flags);
        EXPECT_THAT(outcome.err, HasSubstr(text));
        EXPECT_TRUE(filesIn(folder.path()) == before);
    }

    TempFolder folder;
    std::string scene = folder / "a.untold";
    std::string payload = folder / "room.untoldgs";
};

TEST_F(GaussianLink, OnlyTheAlignmentOutlastsSettingAgain) {
    const std::string start = "entity 1: room.untoldgs [meshTwin] 1 level [200], ";
    const std::string plain = start + "swap 0.0 m, shrink 0.02 m, 0.0 EV";
    EXPECT_EQ(set({}), plain + "\n");
    EXPECT_EQ(set({"--swap-distance", "8", "--occluder-shrink", "0.5", "--exposure-offset", "-.5",
                   "--align-translate", "-1,0.02,-0.1", "--align-yaw-degrees", "-90"}),
              start +
                  "swap 8.0 m, shrink 0.5 m, -0.5 EV, align (-1.0, 0.02, -0.1) m, yaw -90.0°, scale 1.0\n");
    const std::string scaled = plain + ", align (-1.0, 0.02, -0.1) m, yaw -90.0°, scale 1.02\n";
    EXPECT_EQ(set({"--align-scale", "1.02"}), scaled);
    EXPECT_EQ(set({}), scaled);
    EXPECT_EQ(set({"--clear-alignment"}), plain + "\n");
    EXPECT_EQ(run({"--entity", "1", "--remove", "--in-place"}).status, 0);
    EXPECT_EQ(run({"--list"}).out, "no gaussianAsset links\n");
}

TEST_F(GaussianLink, ThePathIsFromTheFileThatIsWrittenAndNeverClimbs) {
    SKIP_UNLESS_POSIX("symbolic links");
    const std::string original = readFile(scene);
    std::string warnings;
    const auto stored = [&](const std::string& from, const std::string& to) {
        const Outcome outcome = run({"--entity", "1", "--payload", folder / from, "--output", folder / to});
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        warnings = outcome.err;
        return readLinks(folder / to).at(1).payload;
    };
    folder.write("out/splats/b.untoldgs", readFile(payload).substr(0, 256));
    std::filesystem::create_directory_symlink(folder / "out", folder / "alias");
    EXPECT_EQ(stored("out/splats/b.untoldgs", "out/b.untold"), "splats/b.untoldgs");
    EXPECT_EQ(stored("alias/splats/b.untoldgs", "b.untold"), "alias/splats/b.untoldgs");
    EXPECT_EQ(stored("alias/splats/b.untoldgs", "out/./b.untold"), "splats/b.untoldgs");
    EXPECT_EQ(warnings, "");
    EXPECT_EQ(stored("out/../room.untoldgs", "out/b.untold"), "room.untoldgs");
    EXPECT_THAT(warnings, HasSubstr("only its name is stored"));
    EXPECT_EQ(readFile(scene), original);
}

TEST_F(GaussianLink, AnEntityWithoutMeshesIsLinkedWithAWarningAndListedInOrder) {
    set({});
    const Outcome outcome = run({"--entity", "0", "--payload", payload, "--in-place"});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("entities with meshes: 1, 2"));
    EXPECT_THAT(run({"--list"}).out, testing::AllOf(StartsWith("entity 0: "), HasSubstr("\nentity 1: ")));
}

TEST_F(GaussianLink, WrongUsageChangesNothing) {
    for (const char* flag :
         {"--remove", "--payload=a", "--in-place", "--output=a", "--align-scale=1", "--clear-alignment"})
        expectRefused(2, "excludes", {"--list", flag});
    for (const char* flag : {"--payload=a", "--align-translate=0,0,0", "--clear-alignment", "--output=a"})
        expectRefused(2, "excludes", {"--entity=1", "--remove", "--in-place", flag});
    expectRefused(2, "--payload, --remove or --list", {"--entity=1", "--in-place"});
    expectRefused(2, "needs --entity", {"--remove", "--in-place"});
    expectRefused(2, "--in-place or --output", {"--entity=1", "--remove"});
    expectRefused(2, "has no entity 3", {"--entity=3", "--remove", "--in-place"});
    expectRefused(2, "whole number", {"--entity=-1", "--remove", "--in-place"});

    const Arguments setting{"--entity=1", "--payload", payload, "--in-place"};
    for (const auto& [text, flags] : std::vector<std::pair<std::string, Arguments>>{
             {"excludes", {"--clear-alignment", "--align-yaw-degrees=1"}},
             {"above 0", {"--align-scale=0"}},
             {"3 numbers", {"--align-translate=1,nan,2"}},
             {"0 or more", {"--swap-distance=-1"}},
             {"link is invalid", {"--occluder-shrink=1e300"}}}) {
        Arguments all = setting;
        all.insert(all.end(), flags.begin(), flags.end());
        expectRefused(2, text, all);
    }
}

TEST_F(GaussianLink, ABadPayloadOrADamagedSceneChangesNothing) {
    expectRefused(1, "cannot open", {"--entity=1", "--payload", folder / "absent", "--in-place"});
    expectRefused(1, "a.ply: ", {"--entity=1", "--payload", folder / "a.ply", "--in-place"});
    std::string bytes = readFile(scene);
    ++bytes.back();
    folder.write("a.untold", bytes);
    expectRefused(1, "a.untold: is damaged", {"--entity=1", "--payload", payload, "--in-place"});
    expectRefused(1, "a.untold: is damaged", {"--entity=1", "--remove", "--output", folder / "b.untold"});
    expectRefused(1, "a.untold: is damaged", {"--list"});
}

TEST_F(GaussianLink, ARealFileGetsTheKnownBytes) {
    SKIP_WITHOUT_SHARED_DATA();
    folder.write("a.untold", readFile(sharedData("untold/FloorPlan.untold")));
    set({});
    EXPECT_EQ(sha256Of(readFile(scene)), "04adc623ef8a7e6d42715ecce63569238b681ae66e1439d7a0e65a0011223de1");
}

TEST_F(GaussianLink, TheSceneCanBeDescribedButNotConverted) {
    EXPECT_THAT(runProgram({"info", scene, "--json"}).out,
                StartsWith(R"({"format": "untold", "splats": 0,)"));
    const Outcome outcome = runProgram({"convert", payload, scene, folder / "out.ply"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("a.untold: is an Untold Engine scene, which holds meshes"));
}

TEST_F(GaussianLink, KeepsACaptureThatIsNamedAsTheOutput) {
    Arguments flags{"--entity", "1", "--payload", payload, "--output", payload};
    expectRefused(1, "holds splats", flags);
    flags.emplace_back("--overwrite");
    EXPECT_EQ(run(flags).status, 0);
    EXPECT_THAT(readFile(payload), StartsWith("UNTOLD"));
}

} // namespace
} // namespace stipple::test
