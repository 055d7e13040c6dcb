#include "support/files.hpp"

#include "io/file_system.hpp"
#include "support/system.hpp"

#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>
#include <stdexcept>

namespace stipple::test {
namespace {

/// A proxy of the machine's must not be asked for the tests' servers.
const bool kBypassesProxies = (setVariable("no_proxy", "127.0.0.1,localhost"), true);

} // namespace

std::string sharedData(std::string_view relativePath) {
    const char* moved = std::getenv("STIPPLE_SHARED_DIR");
    return (std::filesystem::path(moved ? moved : STIPPLE_SHARED_DIR) / "data" / relativePath)
        .generic_string();
}

TempFolder::TempFolder() {
    std::random_device random;
    do
        path_ = std::filesystem::temp_directory_path() /
                ("stipple-test-" + std::to_string(100'000 + random() % 900'000));
    while (!std::filesystem::create_directory(path_));
    path_ = path_.generic_string();
    std::filesystem::permissions(path_, std::filesystem::perms::owner_all);
}

TempFolder::~TempFolder() {
    // Each entry is tried once. On Windows a removed file stays listed while it is open, and MinGW's
    // remove_all then never returns.
    std::error_code error;
    std::vector<std::filesystem::path> entries{path_};
    for (std::filesystem::recursive_directory_iterator entry(path_, error), end; !error && entry != end;
         entry.increment(error))
        entries.push_back(entry->path());
    for (; !entries.empty(); entries.pop_back())
        std::filesystem::remove(entries.back(), error);
}

std::string TempFolder::operator/(std::string_view name) const {
    return (path_ / name).generic_string();
}

std::string TempFolder::write(std::string_view name, std::string_view bytes) const {
    const std::filesystem::path file = path_ / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << bytes;
    return file.generic_string();
}

bool keepsLabels() {
    return canKeepLabel(TempFolder().write("any", ""));
}

std::string readFile(const std::filesystem::path& path) {
    const std::ifstream file(path, std::ios::binary);
    if (!file)
        throw std::runtime_error("cannot open " + path.string());
    std::ostringstream bytes;
    bytes << file.rdbuf();
    return bytes.str();
}

std::map<std::string, std::string> filesIn(const std::filesystem::path& folder) {
    std::map<std::string, std::string> contents;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder))
        if (entry.is_regular_file())
            contents[entry.path().lexically_relative(folder).generic_string()] = readFile(entry.path());
    return contents;
}

} // namespace stipple::test
