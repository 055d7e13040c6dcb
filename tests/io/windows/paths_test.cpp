#include "io/paths.hpp"
#include "io/url.hpp"
#include "io/windows/process.hpp"
#include "support/files.hpp"

#include <windows.h>
// This needs the one above.
#include <shellapi.h>

namespace stipple {
namespace {

namespace fs = std::filesystem;

TEST(WindowsPaths, ANetworkPathKeepsItsServer) {
    EXPECT_EQ(normalPathOf(R"(\\nas\captures\a\..\b.ply)").string(), R"(\\nas\captures\b.ply)");
    EXPECT_EQ(absolutePathOf("//nas/captures/b.ply").string(), R"(\\nas\captures\b.ply)");
    for (const char* path : {R"(\\nas\a)", "//nas/a", R"(/\nas\a)", R"(\??\UNC\nas\a)"})
        EXPECT_TRUE(isNetworkPath(path)) << path;
    EXPECT_FALSE(isNetworkPath(R"(\nas\a)"));
}

TEST(WindowsPaths, ADriveIsNeitherAUrlNorRelative) {
    for (const char* path : {"C:a.ply", R"(C:\a.ply)", "C:/a.ply", "C://a.ply", R"(\a.ply)"}) {
        EXPECT_FALSE(isUrl(path)) << path;
        EXPECT_FALSE(isRelativePath(path)) << path;
    }
}

TEST(WindowsPaths, EverySpellingOfAFileResolvesToOne) {
    const test::TempFolder folder;
    const fs::path file = folder.write("Scans/Room.ply", "");
    const fs::path resolved = resolvedPathOf(file);
    EXPECT_EQ(resolved.filename(), "Room.ply");
    EXPECT_EQ(resolvedPathOf(folder / R"(scans\..\SCANS/room.PLY)"), resolved);
    EXPECT_EQ(resolvedPathOf(R"(\\?\)" + fs::path(file).make_preferred().string()), resolved);
    EXPECT_EQ(resolvedPathOf(folder / "scans/new/file"), resolved.parent_path() / "new" / "file");
}

TEST(WindowsProcesses, ArgumentsArriveAsTheyWere) {
    const std::vector<std::string> arguments{"program",    "",       "a b",        R"(C:\a b\)",
                                             R"(say "x")", R"(\\")", "%PATH% & ^", "撮影"};
    int count = 0;
    wchar_t** const words = CommandLineToArgvW(commandLineOf(arguments).c_str(), &count);
    std::vector<std::string> arrived;
    for (int index = 0; index < count; ++index)
        arrived.push_back(fs::path(words[index]).string());
    LocalFree(words);
    EXPECT_EQ(arrived, arguments);
}

} // namespace
} // namespace stipple
