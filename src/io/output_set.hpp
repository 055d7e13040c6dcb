#pragma once

#include "core/job.hpp"
#include "io/temp_file.hpp"

#include <memory>
#include <mutex>

namespace stipple::inline io {

/// Decides what an OutputSet may replace and remove. That takes knowing the formats, which this layer does
/// not.
class OutputGuard {
public:
    struct File {
        std::string path;
        std::string staged; ///< This file holds the new content.
    };

    virtual ~OutputGuard() = default;

    /// These two throw if it is clear already, before the work is done, that a file may not be replaced. The
    /// first is called when the set is made, and the second for each file that is created.
    virtual void checkName() const = 0;
    virtual void check(const std::string& path) const = 0;

    /// Has the last word, while other writers of the output wait. The first file is the one by which readers
    /// open the set. Returns the files that are left over from the earlier output, and are to go.
    virtual std::vector<std::string> approve(std::span<const File> files) const = 0;
};

/// The files of a set appear together or not at all. Until commit() they have changed nothing on disk, so an
/// output may replace its own input. Several threads may fill it at once.
class OutputSet {
public:
    /// `output` is the path that the user named, and by default the first file. Readers open the set by that
    /// file, or by the first if it is not among them. The others lie in or below its folder.
    explicit OutputSet(std::string output = {}, std::unique_ptr<OutputGuard> guard = {}, Job job = {});

    /// Returns a file to be written piecemeal. It holds a descriptor and lives until closeFiles(), or as long
    /// as the set.
    TempFile& create(const std::string& path);

    /// Adds a finished file. Such files share one descriptor, so there may be any number.
    void add(const std::string& path, ByteView bytes);

    /// Takes every file that was created so far as finished, and frees its descriptor at the cost of a copy.
    void closeFiles();

    /// Syncs every file, asks the guard, and makes a Replacement. A link is followed only if it is the whole
    /// output.
    void commit();

private:
    struct Output {
        std::string path;
        std::unique_ptr<TempFile> file; ///< It is null if the bytes are a range of `finished_`.
        std::uint64_t offset = 0;
        std::uint64_t size = 0;
    };

    void stage(Output& output, const std::string& staged);

    std::string output_;
    std::unique_ptr<OutputGuard> guard_;
    Job job_;
    std::mutex mutex_;
    std::vector<Output> outputs_;
    std::unique_ptr<TempFile> finished_;
};

} // namespace stipple::inline io
