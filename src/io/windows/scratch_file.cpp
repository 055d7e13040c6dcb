#include "io/scratch_file.hpp"

#include "io/paths.hpp"
#include "io/windows/native.hpp"

// A file that is to be removed on closing can be neither opened nor renamed, and most programs cannot open
// one that any handle may delete. So that right belongs to a handle of its own, which is given up first.

namespace stipple::inline io {

ScratchFile::ScratchFile(const std::filesystem::path& folder, const std::string& name)
    : hiddenPath_(hiddenPathIn(folder)) {
    file_ = Descriptor::create(hiddenPath_);
    if (!file_.isOpen())
        failTo("create", name);
    remover_ = openShared(hiddenPath_, DELETE);
    if (remover_.isOpen() && !setRemovedOnClose(remover_, true))
        remover_ = Descriptor();
}

ScratchFile::~ScratchFile() {
    if (!hiddenPath_.empty() && !remover_.isOpen())
        DeleteFileW(hiddenPath_.c_str());
}

std::string ScratchFile::pathForChild() {
    if (remover_.isOpen() && setRemovedOnClose(remover_, false))
        remover_ = Descriptor();
    return hiddenPath_.string();
}

std::error_code ScratchFile::keepAs(const std::filesystem::path& path) {
    if (remover_.isOpen() && !setRemovedOnClose(remover_, false))
        return lastError();
    remover_ = Descriptor();
    // The time of writing is settled only when the writer has closed the file.
    file_ = Descriptor();
    const std::error_code error = renameFile(hiddenPath_, path);
    if (!error)
        hiddenPath_.clear();
    return error;
}

} // namespace stipple::inline io
