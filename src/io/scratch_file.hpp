#pragma once

#include "io/descriptor.hpp"

namespace stipple::inline io {

/// This is a new file that goes away with this object. Where the system allows, not even a killed process
/// leaves it behind.
class ScratchFile {
public:
    /// `name` is for messages.
    ScratchFile(const std::filesystem::path& folder, const std::string& name);
    ScratchFile(const ScratchFile&) = delete;
    ScratchFile& operator=(const ScratchFile&) = delete;
    ~ScratchFile();

    const Descriptor& descriptor() const { return file_; }

    /// Returns a path by which a child process can write the file.
    std::string pathForChild();

    /// Gives the file a name, under which it outlives this object. It may not be used after that.
    std::error_code keepAs(const std::filesystem::path& path);

private:
    Descriptor file_;
    std::filesystem::path hiddenPath_; ///< It is empty while the file has no name, and once that is kept.

    /// On Windows the file is removed when this closes.
    Descriptor remover_;
};

} // namespace stipple::inline io
