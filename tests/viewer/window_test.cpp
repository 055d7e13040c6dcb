// The program in a window, as a user meets it.

#include "simulated_gpu/layer.hpp"
#include "support/eventually.hpp"
#include "support/passing_ball.hpp"
#include "support/random_splats.hpp"
#include "support/save_ply.hpp"
#include "support/servers.hpp"
#include "viewer/camera/pose.hpp"
#include "viewer/desktop.hpp"

#include <stipple/convert.hpp>

#include <glm/geometric.hpp>

#include <csignal>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Words = std::vector<std::string>;

const Words kNoDisplay{"DISPLAY=", "WAYLAND_DISPLAY=/none"};

Words operator+(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

bool hasColor(const Image& image, const std::array<std::uint8_t, 3>& color) {
    for (auto pixel = image.rgba.begin(); pixel != image.rgba.end(); pixel += 4)
        if (std::equal(color.begin(), color.end(), pixel))
            return true;
    return false;
}

bool showsError(const Image& image) {
    return hasColor(image, {255, 140, 130});
}

bool showsButton(const Image& image) {
    return hasColor(image, {62, 66, 80});
}

/// The panel has headings, and it appears once the scene is framed.
bool showsHeading(const Image& image) {
    return hasColor(image, {122, 172, 255});
}

class Window : public testing::Test {
protected:
    void SetUp() override {
        if (!std::filesystem::exists(STIPPLE_XVFB))
            GTEST_SKIP() << "needs Xvfb";
    }

    /// Under the validation layer, which writes to standard output.
    void start(const Words& arguments, int dotsPerInch = 96) {
        desktop.emplace(dotsPerInch);
        program.emplace(
            arguments,
            driver + Words{desktop->environment(), "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation",
                           "VK_LAYER_ENABLES=VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"});
        desktop->findWindow();
        ASSERT_TRUE(eventually([&] { return program->hasLoaded("VkLayer_khronos_validation"); }));
    }

    Outcome expectExit(int status = 0) {
        Outcome outcome = program->wait();
        EXPECT_EQ(outcome.status, status) << outcome.err;
        EXPECT_EQ(outcome.out, "");
        return outcome;
    }

    Image render(const Words& arguments) {
        const Outcome outcome = runProgram(Words{"render", "-o", folder / "render.png"} + arguments, driver);
        EXPECT_EQ(outcome.status, 0) << outcome.err;
        return readPng(folder / "render.png");
    }

    bool comesTo(const std::function<bool(const Image&)>& holds) {
        return eventually([&] { return holds(desktop->picture()); }, 20ms);
    }

    bool comesToShow(const Image& wanted) {
        return comesTo([&](const Image& shown) {
            return shown.width == wanted.width && shown.height == wanted.height &&
                   std::ranges::equal(shown.rgba, wanted.rgba,
                                      [](int a, int b) { return std::abs(a - b) <= 2; });
        });
    }

    bool comesToLeave(const Image& before) {
        return comesTo([&](const Image& shown) { return shown != before; });
    }

    bool comesToOpen(const std::string& name) {
        return eventually([&] { return desktop->title() == name + " – Stipple"; });
    }

    std::string save(const char* key, const std::string& name) {
        desktop->press({"Control_L", key});
        desktop->enter(folder / name);
        EXPECT_TRUE(eventually([&] { return std::filesystem::exists(folder / name); })) << name;
        return folder / name;
    }

    const TempFolder folder;
    const std::string cloud = savePly(randomSplats({.count = 4000}), folder / "100% ##é.ply");
    const Words small{"--size", "400x300"};

    /// Only a software driver can present on Xvfb.
    const Words driver =
        std::filesystem::exists(STIPPLE_LAVAPIPE) ? Words{"VK_ICD_FILENAMES=" STIPPLE_LAVAPIPE} : Words{};

    std::optional<Desktop> desktop;
    std::optional<Program> program;
};

TEST_F(Window, ShowsAndSavesWhatRenderDrawsFromTheCameraThatWasSteered) {
    SKIP_WITHOUT_SHARED_DATA();
    const std::string capture = sharedData("captures/playbot-31k/playbot-31k.ply");
    const Image framed = render(Words{capture} + small);
    start(Words{"view", capture} + small);
    desktop->press({"Tab"});
    ASSERT_TRUE(comesToShow(framed));
    // Lavapipe maps a file of this name for memory that is shared, so the picture was not read back.
    EXPECT_TRUE(driver.empty() || program->hasLoaded("llvmpipe memory fd"));

    // A double click is answered later than the keys after it, and the picture tells when.
    desktop->moveTo({200, 200});
    desktop->click(Button::left);
    desktop->click(Button::left);
    ASSERT_TRUE(comesToLeave(framed));
    desktop->press({"k"});
    desktop->drag(Button::left, {100, 150}, {175, 150});
    desktop->press({"k"});
    desktop->click(Button::wheelUp);
    desktop->press({"k"});
    desktop->drag(Button::right, {200, 150}, {230, 150});
    desktop->press({"k"});
    desktop->hold("s", true);
    std::this_thread::sleep_for(100ms);
    desktop->hold("s", false);
    desktop->press({"k"});
    desktop->resize(480, 270);
    const std::vector<Camera> path = readCameras(save("k", "path.json"));

    ASSERT_EQ(path.size(), 4 * 60 + 1);
    const auto keyframe = [&](int index) { return viewer::Pose::of(path[60L * index], {}); };
    const auto heading = [&](int index) {
        return glm::normalize(keyframe(index + 1).position - keyframe(index).position);
    };
    EXPECT_NEAR(glm::dot(keyframe(0).right(), keyframe(1).right()), std::sqrt(0.5), 1e-6) << "orbit";
    EXPECT_NEAR(glm::dot(heading(1), keyframe(1).forward()), 1, 1e-6) << "zoom";
    EXPECT_NEAR(glm::dot(heading(2), keyframe(2).right()), -1, 1e-6) << "pan";
    EXPECT_NEAR(glm::dot(heading(3), keyframe(3).forward()), -1, 1e-6) << "flight";

    writeCameras({path.back()}, folder / "last.json");
    const Image steered = render({capture, "--cameras", folder / "last.json"});
    EXPECT_EQ(steered.width, 480);
    desktop->press({"Escape"});
    ASSERT_TRUE(comesToShow(steered));
    EXPECT_GT(compareImages(readPng(save("p", "shot.png")), steered).psnr, 60);

    // The screenshot's task may outlast its file by a moment, and then quitting asks first.
    desktop->press({"Control_L", "q"});
    desktop->press({"Return"});
    EXPECT_EQ(expectExit().err, "");
}

TEST_F(Window, OnASmallGpuComesBackFromAResetWithTheSameSceneAndCamera) {
    const std::string reset = folder / "reset";
    desktop.emplace();
    program.emplace(
        Words{"view", cloud, "--size", "200x150"},
        driver + Words{desktop->environment(), std::string("VK_ADD_LAYER_PATH=") + kSimulationFolder,
                       std::string("VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation:") + kSimulationLayer,
                       "STIPPLE_SIMULATED_GPU=small", "STIPPLE_SIMULATED_RESET=" + reset});
    desktop->findWindow();
    desktop->press({"Tab"});
    ASSERT_TRUE(comesToShow(render({cloud, "--size", "200x150"})));
    desktop->drag(Button::left, {50, 75}, {120, 75});
    desktop->press({"k"});
    const Image steered = render({cloud, "--cameras", save("k", "path.json")});
    desktop->press({"Escape"});
    ASSERT_TRUE(comesToShow(steered));

    // The scene is at rest and the help only makes the window paint, so it is the window's device that finds
    // out.
    folder.write("reset", "1");
    desktop->press({"F1"});
    ASSERT_TRUE(eventually([&] { return !fs::exists(reset); }));
    desktop->press({"F1"});
    ASSERT_TRUE(comesTo([](const Image& shown) { return hasColor(shown, {255, 208, 110}); }));
    // The warning lies above these rows.
    const std::ptrdiff_t lowRows = std::ptrdiff_t{4} * steered.width * 45;
    EXPECT_TRUE(comesTo([&](const Image& shown) {
        return std::equal(shown.rgba.end() - lowRows, shown.rgba.end(), steered.rgba.end() - lowRows,
                          [](int a, int b) { return std::abs(a - b) <= 2; });
    }));
    desktop->close();
    EXPECT_EQ(expectExit().err, "warning: the GPU was reset, so the scene is loaded again\n");
}

TEST_F(Window, CropsUndoesRedoesAndExportsAsItsCommandLineDoes) {
    const std::string source = savePly(randomSplats({.count = 4000}), folder / "it's a cloud.ply");
    start({"view", source, "--size=900x500", "--up=-y", "--eye=0,0,-6", "--target=0,0,0"});
    ASSERT_TRUE(comesTo(showsHeading));
    std::size_t exports = 0;
    const auto exported = [&] {
        const std::string name = folder / (std::to_string(++exports) + ".ply");
        desktop->press({"Control_L", "e"});
        desktop->enter(name);
        EXPECT_TRUE(eventually([&] {
            return std::ranges::count(program->output(), '\n') == static_cast<std::ptrdiff_t>(exports);
        }));
        return readSplats(name).size();
    };

    // The box comes around the target. The handle of its +x face is its rightmost point on the middle row.
    desktop->press({"c"});
    Point handle{0, 250};
    ASSERT_TRUE(comesTo([&](const Image& image) {
        for (int x = 3; x < 600; ++x)
            if (const auto* const pixel = &image.rgba[4 * (handle.y * image.width + x)];
                std::ranges::all_of(std::array{-12, 0, 12}, [&](int offset) {
                    return pixel[offset] == 255 && pixel[offset + 1] == 200;
                }))
                handle.x = x;
        return handle.x > 0;
    }));
    desktop->drag(Button::left, handle, {handle.x - 100, handle.y});
    const std::size_t cropped = exported();
    EXPECT_TRUE(cropped > 1000 && cropped < 3000) << cropped;
    desktop->press({"Control_L", "z"});
    desktop->press({"Control_L", "z"});
    EXPECT_EQ(exported(), 4000);
    desktop->press({"Control_L", "y"});
    desktop->press({"Control_L", "Shift_L", "z"});
    EXPECT_EQ(exported(), cropped);

    std::string command = program->output();
    command = command.substr(command.rfind("stipple convert") + std::size("stipple"));
    const std::string bytes = readFile(folder / "3.ply");
    fs::remove(folder / "3.ply");
    ASSERT_EQ(std::system((STIPPLE_PROGRAM " -q " + command).c_str()), 0) << command;
    EXPECT_TRUE(readFile(folder / "3.ply") == bytes);

    desktop->press({"Control_L", "q"});
    const Outcome outcome = program->wait();
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
    EXPECT_EQ(std::ranges::count(outcome.out, '\n'), 3) << outcome.out;
}

TEST_F(Window, PlaysStepsAndScrubsAFolderOfFrames) {
    writeSplats(passingBall(), folder / "frames/%02d.ply");
    writeCameras({ballCamera()}, folder / "camera.json");
    start({"view", folder / "frames", "--source-fps=10", "--time=0.5", "--up=-y", "--cameras",
           folder / "camera.json", "--size=600x300"});
    const auto comesToTime = [&](double time) {
        return comesTo([&](const Image& shown) { return std::abs(ballTimeIn(shown) - time) < 0.02; });
    };
    desktop->press({"Tab"});
    ASSERT_TRUE(comesToTime(0.5));
    desktop->press({"space"});
    ASSERT_TRUE(comesTo([](const Image& shown) { return ballTimeIn(shown) > 0.75; }));
    desktop->press({"space"});
    desktop->press({"Home"});
    ASSERT_TRUE(comesToTime(0));
    desktop->press({"period"});
    desktop->press({"period"});
    desktop->press({"period"});
    desktop->press({"comma"});
    ASSERT_TRUE(comesToTime(0.2));

    // The marker is dragged past the end of its track.
    desktop->press({"Tab"});
    ASSERT_TRUE(comesTo(showsHeading));
    desktop->drag(Button::left, {100, 243}, {599, 243});
    desktop->press({"Tab"});
    ASSERT_TRUE(comesToTime(1.9));
    desktop->close();
    expectExit();
}

TEST_F(Window, SaysWhatFailedTakesADropAndComesBackFromMinimised) {
    start(Words{"view", folder.write("junk.ply", "junk"), "--up", "-y"} + small);
    ASSERT_TRUE(comesTo(showsError));
    EXPECT_EQ(desktop->title(), "Stipple");
    desktop->press({"Tab"});

    desktop->drop("file://" + folder / "100%25%20%23%23%C3%A9.ply");
    ASSERT_TRUE(comesToOpen("100% ##é.ply"));
    const Image upright = render(Words{cloud, "--up", "-y"} + small);
    ASSERT_TRUE(comesToShow(upright));

    // What is open stays so.
    desktop->drop("file://" + folder / "missing.ply");
    ASSERT_TRUE(comesTo(showsError));
    desktop->press({"Escape"});
    desktop->setMinimised(true);
    const Image flipped = render(Words{cloud, "--up", "y"} + small);
    desktop->setMinimised(false);
    ASSERT_TRUE(comesToShow(upright));
    desktop->press({"u"});
    ASSERT_TRUE(comesToShow(flipped));

    // Unsaved work holds the window open until that is confirmed.
    desktop->press({"k"});
    desktop->close();
    ASSERT_TRUE(comesTo(showsButton));
    desktop->press({"Return"});
    EXPECT_NE(expectExit().err.find("junk.ply"), std::string::npos);
}

TEST_F(Window, EndsWithStatusOneIfASourceCouldNotBeOpened) {
    start(Words{"view", folder / "missing.ply"} + small);
    ASSERT_TRUE(comesTo(showsError));
    desktop->close();
    EXPECT_NE(expectExit(1).err.find("missing.ply"), std::string::npos);
}

TEST_F(Window, AnswersAndClosesWhileAServerKeepsItWaiting) {
    ASSERT_EQ(runProgram({"convert", cloud, folder / "cloud/lod-meta.json", "--lod-levels", "2"}).status, 0);
    FaultyServer server(folder.path());
    std::atomic<int> stalls = 0;
    server.misbehave([&](const FaultyServer::Request& request) {
        const bool isFinest = request.path.starts_with("/cloud/0_") && request.path.ends_with(".webp");
        const bool isStalled = isFinest || request.path.ends_with(".ply");
        stalls += isStalled;
        return FaultyServer::Fault{.delayMs = isStalled ? 3'600'000 : 20};
    });
    start(Words{"view", server.url("large.ply"), "--timeout", "3600", "--quality", "full"} + small);
    ASSERT_TRUE(eventually([&] { return stalls > 0; }));
    ASSERT_TRUE(comesTo(showsButton));

    // Loads follow one another, so the second opens only if the first has been cancelled.
    desktop->press({"Escape"});
    desktop->press({"Control_L", "o"});
    stalls = 0;
    desktop->enter(server.url("cloud/lod-meta.json"));
    ASSERT_TRUE(comesToOpen("cloud"));
    ASSERT_TRUE(eventually([&] { return stalls > 0; }));
    desktop->press({"Tab"});
    desktop->press({"Escape"});
    ASSERT_TRUE(comesTo(std::not_fn(showsButton)));
    const Image coarse = desktop->picture();
    desktop->drag(Button::left, {100, 150}, {175, 150});
    EXPECT_TRUE(comesToLeave(coarse));
    desktop->press({"Tab"});
    EXPECT_TRUE(comesTo(showsButton));

    desktop->close();
    EXPECT_EQ(expectExit().err, "");
}

TEST_F(Window, GrowsWithTheDisplaysDotsAndEndsAtCtrlC) {
    start({"view"}, 144);
    EXPECT_TRUE(comesTo(showsButton));
    EXPECT_EQ(desktop->picture().width, 1920);
    program->signal(SIGINT);
    expectExit(130);
}

TEST_F(Window, TheDemoOpensOneIfThereIsADisplayAndElseWritesAPicture) {
    const std::filesystem::path before = std::filesystem::current_path();
    std::filesystem::current_path(folder.path());
    start(Words{"demo"} + small);
    const Outcome headless = runProgram({"demo", "--size", "32x32"}, kNoDisplay);
    std::filesystem::current_path(before);
    EXPECT_EQ(headless.status, 0) << headless.err;
    EXPECT_EQ(readPng(folder / "stipple-demo.png").width, 32);

    ASSERT_TRUE(comesToOpen("stipple-demo.stipple"));
    const std::array<std::uint8_t, 3> sky{184, 214, 240};
    EXPECT_TRUE(comesTo([&](const Image& shown) { return hasColor(shown, sky); }));
    desktop->close();
    EXPECT_EQ(expectExit().err, "");
}

TEST(Headless, TheProgramLinksNoWindowSystemAndSaysWhatViewLacks) {
    const std::string libraries = runProgram({}, {"LD_TRACE_LOADED_OBJECTS=1"}).out;
    EXPECT_NE(libraries.find("libc.so"), std::string::npos);
    for (const char* name : {"libglfw", "libX11", "libxcb", "libwayland"})
        EXPECT_EQ(libraries.find(name), std::string::npos) << name;

    const Outcome outcome = runProgram({"view"}, kNoDisplay);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_NE(outcome.err.find("there is no display"), std::string::npos) << outcome.err;
}

} // namespace
} // namespace stipple::test
