// Runs the manual. Its Python samples are run by the Python package's tests.

#include "docs/samples.hpp"
#include "docs/workplace.hpp"

#include <stipple/image.hpp>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

namespace stipple::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

const std::vector<std::string> kCommands{"info",   "convert", "export",  "gaussian-link", "view",
                                         "render", "bench",   "compare", "demo",          "publish"};

testing::AssertionResult succeeds(const Outcome& outcome) {
    if (outcome.status == 0)
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << "status " << outcome.status << '\n' << outcome.out << outcome.err;
}

bool needsMore(const std::string& line) {
    return line.ends_with("needs a GPU") || line.ends_with("needs a network");
}

std::string trimmed(const std::string& line) {
    return line.substr(std::min(line.find_first_not_of(' '), line.size()));
}

/// Its first line names a file.
bool isExcerpt(const Sample& sample) {
    return sample.text.starts_with("// examples/");
}

/// As a forge makes them from headings.
std::set<std::string> anchorsOf(const std::string& page) {
    std::set<std::string> anchors;
    for (const std::string& line : proseOf(page)) {
        if (!line.starts_with('#'))
            continue;
        std::string anchor;
        for (const unsigned char letter : line.substr(line.find(' ') + 1))
            if (std::isalnum(letter) != 0 || letter == ' ' || letter == '-' || letter == '_')
                anchor += letter == ' ' ? '-' : static_cast<char>(std::tolower(letter));
        anchors.insert(anchor);
    }
    return anchors;
}

class Page : public testing::TestWithParam<std::string> {};

TEST_P(Page, HasOnlySamplesOfKindsThatAreRun) {
    for (const Sample& sample : samplesOf(GetParam()))
        EXPECT_THAT(sample.language,
                    testing::AnyOf("sh", "console", "c", "cpp", "cmake", "json", "nginx", "python", "text"));
    std::string before;
    for (const std::string& line : proseOf(GetParam()))
        EXPECT_FALSE(std::exchange(before, line).empty() && line.starts_with("    ")) << line;
}

TEST_P(Page, LinksToWhatExists) {
    for (const std::string& line : proseOf(GetParam())) {
        for (std::size_t at = 0; (at = line.find("](", at)) != std::string::npos; ++at) {
            const std::string link = line.substr(at + 2, line.find(')', at) - at - 2);
            if (link.starts_with("https://"))
                continue;
            const std::string file = link.substr(0, link.find('#'));
            const std::string target =
                file.empty() ? GetParam() : fs::path(GetParam()).replace_filename(file).string();
            ASSERT_TRUE(fs::exists(projectFolder() / target)) << link;
            EXPECT_TRUE(file == link || anchorsOf(target).contains(link.substr(file.size() + 1))) << link;
        }
    }
}

TEST_P(Page, CommandsSucceed) {
    SKIP_WITHOUT_NGINX();
    // The tests' own server listens and holds certificates.
    std::string directives;
    for (const Sample& sample : samplesOf(GetParam(), "nginx"))
        for (const std::string& line : linesOf(sample.text))
            if (line.starts_with(' ') && !trimmed(line).starts_with("listen") &&
                !trimmed(line).starts_with("ssl_") && !trimmed(line).starts_with("root"))
                directives += line + '\n';
    Workplace workplace(directives);

    for (const Sample& sample : samplesOf(GetParam(), "sh")) {
        const std::vector<std::string> lines = linesOf(sample.text);
        if (lines.front().starts_with('#') && needsMore(lines.front()))
            continue;
        for (const std::string& line : lines) {
            if (needsMore(line))
                continue;
            const Outcome outcome = workplace.run(line);
            if (outcome.err.find("made without the page's viewer") != std::string::npos)
                GTEST_SKIP() << "needs a build that had npm";
            EXPECT_TRUE(succeeds(outcome)) << line;
        }
    }
    for (const Sample& sample : samplesOf(GetParam(), "console")) {
        std::string script;
        std::string printed;
        for (const std::string& line : linesOf(sample.text))
            line.starts_with("$ ") ? script += line.substr(2) + '\n' : printed += line + '\n';
        EXPECT_EQ(workplace.run(script).out, printed);
    }
    for (const Sample& sample : samplesOf(GetParam(), "json")) {
        workplace.folder.write("sample.scene.json", sample.text);
        const Outcome outcome =
            workplace.run("stipple render sample.scene.json --size 64x48 --out sample.png");
        EXPECT_TRUE(succeeds(outcome));
        EXPECT_THAT(outcome.err, testing::Not(HasSubstr("warning")));
    }
}

TEST_P(Page, ExcerptsAreInTheExamples) {
    for (const Sample& sample : samplesOf(GetParam())) {
        if (!isExcerpt(sample) && sample.language != "c")
            continue;
        const std::vector<std::string> lines = linesOf(sample.text);
        const std::string source = textOf(lines.front().substr(3));
        std::size_t at = 0;
        for (const std::string& line : lines)
            if (!trimmed(line).starts_with("//"))
                at = source.find(trimmed(line), at);
        EXPECT_NE(at, std::string::npos) << sample.text;
    }
}

INSTANTIATE_TEST_SUITE_P(Manual, Page, testing::ValuesIn(pages()),
                         [](const auto& page) { return replaced(fs::path(page.param).stem(), "-", "_"); });

class Packages : public testing::Test {
protected:
    /// The project in the manual that finds Stipple in this way.
    static std::string projectWith(std::string_view way) {
        for (const Sample& sample : samplesOf("docs/installing.md", "cmake"))
            if (sample.text.find(way) != std::string::npos)
                return sample.text;
        throw std::runtime_error("the manual has no such project");
    }

    static std::string programOf(const Sample& sample) {
        std::string includes;
        std::string body;
        for (const std::string& line : linesOf(sample.text))
            (line.starts_with("#include") ? includes : body) += line + '\n';
        return includes + "int main() {\n" + body + "}\n";
    }

    Workplace workplace;
};

TEST_F(Packages, TheManualsProgramsBuildAgainstTheInstalledLibraryAndRun) {
    std::string project = projectWith("find_package");
    workplace.folder.write("main.cpp", textOf("examples/first_picture.cpp"));
    std::string runs = "out/first_picture garden.ply first.png\n";
    for (int count = 0; const std::string& page : pages()) {
        for (const Sample& sample : samplesOf(page, "cpp")) {
            if (isExcerpt(sample))
                continue;
            const std::string name = fmt::format("sample{}", ++count);
            const bool draws = sample.text.find("stipple::Scene") != std::string::npos;
            workplace.folder.write(name + ".cpp", programOf(sample));
            project += fmt::format("add_executable({0} {0}.cpp)\ntarget_link_libraries({0} stipple::{1})\n",
                                   name, draws ? "render" : "assets");
            runs += "out/" + name + '\n';
        }
    }
    workplace.folder.write("CMakeLists.txt", project);
    ASSERT_TRUE(succeeds(workplace.run("cmake --install build --prefix before\n"
                                       "mv before moved\n"
                                       "cmake -G Ninja -B out -D CMAKE_PREFIX_PATH=$PWD/moved\n"
                                       "cmake --build out -j 2\n" +
                                       runs)));
    const Image picture = readPng(workplace.folder / "first.png");
    EXPECT_GT(std::set(picture.rgba.begin(), picture.rgba.end()).size(), 100);
}

class CProgram : public Packages, public testing::WithParamInterface<std::string> {};

TEST_P(CProgram, BuildsAgainstTheInstalledLibraryAndDrawsWhatRenderDoes) {
    SKIP_WITHOUT_SHARED_DATA();
    const std::string compiler = workplace
                                     .run("PATH=$PATH:build/tools/bin; type -P " + GetParam() + " " +
                                          GetParam() + "-{19,22} | head -1")
                                     .out;
    if (compiler.empty())
        GTEST_SKIP() << "needs " << GetParam();
    const std::string program = textOf("examples/first_picture.c");
    EXPECT_LT(linesOf(program).size(), 40);
    workplace.folder.write("main.c", program);
    ASSERT_TRUE(succeeds(workplace.run(fmt::format(
        "cmake --install build --prefix before\n"
        "mv before moved\n"
        "export PKG_CONFIG_PATH=$(echo moved/lib*/pkgconfig) LD_LIBRARY_PATH=$(echo moved/lib*)\n"
        "{0} -std=c99 -pedantic -Wall -Wextra -Werror -include vulkan/vulkan_core.h -fsyntax-only main.c "
        "$(pkg-config --cflags stipple)\n"
        "{0} -std=c99 -pedantic -Wall -Wextra -Werror main.c $(pkg-config --cflags --libs stipple) -o main\n"
        "./main '{1}' c.png\n"
        "stipple render '{1}' --size 640x360 --out render.png",
        linesOf(compiler).front(), sharedData("captures/playbot-31k/playbot-31k.compressed.ply")))));
    const Image picture = readPng(workplace.folder / "c.png");
    EXPECT_GT(std::set(picture.rgba.begin(), picture.rgba.end()).size(), 100);
    EXPECT_GT(compareImages(picture, readPng(workplace.folder / "render.png")).psnr, 60);
}

INSTANTIATE_TEST_SUITE_P(, CProgram, testing::Values("gcc", "clang"),
                         [](const auto& each) { return each.param; });

TEST_F(Packages, AsAPartOfAnotherProjectItAddsOnlyTheLibraries) {
    workplace.folder.write("CMakeLists.txt", projectWith("FetchContent"));
    workplace.folder.write("main.cpp", textOf("examples/first_picture.cpp"));
    const Outcome outcome = workplace.run(fmt::format(
        "cmake -G Ninja -B out -D STIPPLE_URL=unused -D 'FETCHCONTENT_SOURCE_DIR_STIPPLE={}' >&2\n"
        "ninja -C out -t commands",
        projectFolder().string()));
    ASSERT_TRUE(succeeds(outcome));
    EXPECT_THAT(outcome.out, HasSubstr("libstipple_scene.a"));
    EXPECT_THAT(outcome.out, testing::Not(testing::AnyOf(HasSubstr("/apps/"), HasSubstr("/tests/"))));
}

TEST(Help, EndsInExamplesThatSucceed) {
    SKIP_WITHOUT_NGINX();
    Workplace workplace;
    std::vector<std::string> commands = kCommands;
    commands.emplace_back();
    for (const std::string& command : commands) {
        const std::string help = workplace.run("stipple " + command + " --help").out;
        ASSERT_THAT(help, HasSubstr("Examples:\n  stipple " + command));
        for (const std::string& line : linesOf(help.substr(help.find("Examples:\n") + 10)))
            EXPECT_TRUE(succeeds(workplace.run(line))) << line;
    }
}

TEST(Help, NamesNoFlagThatTheManualLacks) {
    const std::string manual = textOf("docs/command-line.md") + textOf("docs/publishing.md");
    for (const std::string& command : kCommands) {
        const std::string help = runProgram({command, "--help"}).out;
        for (std::size_t at = 0; (at = help.find("--", at)) != std::string::npos; at += 2) {
            const std::size_t end = help.find_first_not_of("-abcdefghijklmnopqrstuvwxyz0123456789", at);
            EXPECT_NE(manual.find(help.substr(at, end - at)), std::string::npos) << help.substr(at, end - at);
        }
    }
}

} // namespace
} // namespace stipple::test
