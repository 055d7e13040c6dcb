#pragma once

#include "io/descriptor.hpp"

namespace stipple::inline io {

/// This gives the sole use of a folder among all threads and processes that ask for it. A kill lets go of it.
class FolderLock {
public:
    /// Returns false if another holds it, or has just removed the folder.
    bool tryToTake(const std::filesystem::path& folder);

    /// Lets go, and removes the folder if it is empty.
    void removeFolder();

private:
    std::filesystem::path folder_;
    Descriptor held_;

    /// Only Windows counts these.
    [[maybe_unused]] int denials_ = 0;
};

} // namespace stipple::inline io
