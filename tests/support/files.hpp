#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace stipple::test {

/// A path under the real captures and conformance files, which are kept beside the repository.
std::string sharedData(std::string_view relativePath = {});

#define SKIP_WITHOUT_SHARED_DATA()                                                                           \
    if (!std::filesystem::exists(::stipple::test::sharedData()))                                             \
    GTEST_SKIP() << "needs the test data in ../shared"

/// Without labels, Stipple cannot tell all of its own outputs from captures.
bool keepsLabels();

#define SKIP_WITHOUT_LABELS()                                                                                \
    if (!::stipple::test::keepsLabels())                                                                     \
    GTEST_SKIP() << "needs a file system with extended attributes"

/// A fresh folder that is removed with its contents.
class TempFolder {
public:
    TempFolder();
    ~TempFolder();
    TempFolder(const TempFolder&) = delete;
    TempFolder& operator=(const TempFolder&) = delete;

    const std::filesystem::path& path() const { return path_; }
    std::string operator/(std::string_view name) const;

    /// Writes a file and returns its path.
    std::string write(std::string_view name, std::string_view bytes) const;

private:
    std::filesystem::path path_;
};

std::string readFile(const std::filesystem::path& path);

/// The contents of every file under a folder, by relative path.
std::map<std::string, std::string> filesIn(const std::filesystem::path& folder);

} // namespace stipple::test
