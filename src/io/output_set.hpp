#pragma once

#include "io/temp_file.hpp"

#include <memory>
#include <mutex>

namespace stipple::inline io {

/// Files that appear together or not at all. Until commit() nothing on disk has changed, so an output may
/// replace its own input. Safe to fill from several threads.
class OutputSet {
public:
    /// A file to be written piecemeal. It holds a descriptor and lives as long as the set.
    TempFile& create(const std::string& path);

    /// A finished file. These share one descriptor, so there may be any number.
    void add(const std::string& path, ByteView bytes);

    /// A file that is to go, if it exists. Its folder goes too if that leaves it empty.
    void remove(const std::string& path);

    /// Syncs every file, makes missing folders, then renames the files into place in the order given: name
    /// an index last. If that fails part way, the earlier files are put back.
    void commit();

private:
    struct Output {
        std::string path;
        std::unique_ptr<TempFile> file; ///< Null if the bytes are a range of `finished_`.
        std::uint64_t offset = 0;
        std::uint64_t size = 0;
    };

    std::string stage(Output& output);

    std::mutex mutex_;
    std::vector<Output> outputs_;
    std::vector<std::string> removals_;
    std::unique_ptr<TempFile> finished_;
};

/// A set of one file.
void writeFileAtomically(const std::string& path, ByteView bytes);

} // namespace stipple::inline io
