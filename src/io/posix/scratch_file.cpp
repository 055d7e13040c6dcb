#include "io/scratch_file.hpp"

#include "io/paths.hpp"
#include "io/posix/native.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace stipple::inline io {
namespace {

std::string linkablePath(const Descriptor& file) {
    return fmt::format("/proc/self/fd/{}", file.native());
}

} // namespace

ScratchFile::ScratchFile(const std::filesystem::path& folder, const std::string& name) {
#ifdef O_TMPFILE
    file_ = Descriptor(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kNewFileMode));
    if (file_.isOpen() && access(linkablePath(file_).c_str(), F_OK) == 0)
        return;
#endif
    hiddenPath_ = hiddenPathIn(folder);
    file_ = Descriptor::create(hiddenPath_);
    if (!file_.isOpen())
        failTo("create", name);
}

ScratchFile::~ScratchFile() {
    if (!hiddenPath_.empty())
        unlink(hiddenPath_.c_str());
}

std::string ScratchFile::pathForChild() {
    return hiddenPath_.empty() ? fmt::format("/proc/{}/fd/{}", getpid(), file_.native())
                               : hiddenPath_.string();
}

std::error_code ScratchFile::keepAs(const std::filesystem::path& path) {
    if (hiddenPath_.empty()
            ? linkat(AT_FDCWD, linkablePath(file_).c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) != 0
            : rename(hiddenPath_.c_str(), path.c_str()) != 0)
        return lastError();
    hiddenPath_.clear();
    return {};
}

} // namespace stipple::inline io
