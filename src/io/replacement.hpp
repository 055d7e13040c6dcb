#pragma once

#include "core/job.hpp"
#include "io/deferred_signals.hpp"
#include "io/folder_lock.hpp"

#include <filesystem>
#include <optional>

namespace stipple::inline io {

/// This is the whole content of a set's first file while the others are being replaced. It stays if the
/// process is killed, so that no reader, local or remote, takes what is there for a scene.
inline constexpr std::string_view kUnfinishedNote =
    "Stipple has not finished replacing this file and those that belong to it. Convert again.\n";

/// Replaces the files of one output together. New files gather in a hidden folder beside the output, which is
/// also the lock that other writers of that output wait for. All old files then move into it before any new
/// one moves out, so the two are never seen side by side. Until finish() returns, every step can be undone,
/// by the destructor or after a kill by the next writer. Signals that would end the process wait meanwhile.
class Replacement {
public:
    /// Makes missing folders, waits for any other writer of `output`, and undoes the work of a killed one.
    Replacement(const std::string& output, const Job& job);
    Replacement(const Replacement&) = delete;
    Replacement& operator=(const Replacement&) = delete;
    ~Replacement();

    /// If another writer of `output` has left anything, this waits for it, or undoes its work if it was
    /// killed.
    static void recover(const std::string& output, const Job& job);

    /// Returns where to put the new content of `file`, which lies in or below the output's folder. The first
    /// is the one by which readers open the set. A link on the way to it is replaced, and not followed.
    std::string stage(const std::string& file);

    /// Has finish() remove a file, unless it lies beyond a link. Its folder goes too if that leaves it empty.
    void remove(const std::string& file);

    void finish();

private:
    struct Step {
        std::filesystem::path name; ///< It is relative to `folder_`.
        bool isWritten = false;     ///< If false, the file is only removed.
    };

    bool tryToLock();
    void writeJournal() const;
    void readJournal();
    void replaceInSteps();
    void moveAside(std::size_t step) const;
    void place(std::size_t step) const;
    bool undo() const;
    void clear();
    void removeEmptyFoldersAbove(const std::filesystem::path& name) const;
    bool isBeyondLink(const std::filesystem::path& name) const;

    std::filesystem::path nameOf(const std::string& file) const;
    std::filesystem::path pathOf(std::size_t step) const { return folder_ / steps_[step].name; }
    std::filesystem::path newFile(std::size_t step) const;
    std::filesystem::path oldFile(std::size_t step) const;

    std::optional<DeferredSignals> signals_;
    std::string output_;
    std::filesystem::path folder_;
    std::filesystem::path staging_;
    std::vector<std::filesystem::path> madeFolders_;
    FolderLock lock_;
    std::vector<Step> steps_;
};

} // namespace stipple::inline io
