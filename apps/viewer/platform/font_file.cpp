#include "viewer/platform/font_file.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace stipple::viewer {
namespace {

namespace fs = std::filesystem;

/// The best comes first: the interface was laid out with it.
constexpr std::array kFontNames{"DejaVuSans.ttf", "LiberationSans-Regular.ttf", "NotoSans-Regular.ttf",
                                "segoeui.ttf", "arial.ttf"};

std::vector<fs::path> fontFolders() {
    std::vector<fs::path> folders{"/usr/share/fonts"};
    if (const char* const windows = std::getenv("WINDIR"))
        folders.push_back(fs::path(windows) / "Fonts");
    if (const char* const list = std::getenv("XDG_DATA_DIRS")) {
        std::istringstream shared(list);
        for (std::string folder; std::getline(shared, folder, ':');)
            folders.push_back(fs::path(folder) / "fonts");
    }
    return folders;
}

} // namespace

std::optional<fs::path> findFontFile() {
    std::optional<fs::path> file;
    const char* const* best = kFontNames.data() + kFontNames.size();
    for (const fs::path& folder : fontFolders()) {
        // Each distribution arranges the subfolders in its own way.
        std::error_code error;
        for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied,
                                                    error);
             entry != end(entry); entry.increment(error)) {
            const char* const* const name = std::find(kFontNames.data(), best, entry->path().filename());
            if (name != best && entry->is_regular_file(error)) {
                best = name;
                file = entry->path();
            }
        }
    }
    return file;
}

} // namespace stipple::viewer
