#include "io/output_set.hpp"

#include "core/fail.hpp"
#include "io/url.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <ranges>
#include <set>

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

/// The file that writing to `path` replaces: a link is followed, not overwritten.
std::string destinationOf(const std::string& path) {
    if (isUrl(path))
        fail(ErrorKind::invalidArgument, "{}: cannot be written, since it is a URL", Url(path).name());
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    if (!fs::path(path).has_filename() || (fs::exists(status) && !fs::is_regular_file(status)))
        fail(ErrorKind::io, "{}: cannot be written, since it is a folder, pipe or device", path);
    return fs::exists(status) && fs::is_symlink(path, error) ? fs::canonical(path, error).string() : path;
}

fs::path resolved(const std::string& path) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(path), ignored);
}

/// The steps of a commit, which are undone unless it reaches finish().
class Replacement {
public:
    Replacement() = default;
    Replacement(const Replacement&) = delete;
    Replacement& operator=(const Replacement&) = delete;

    ~Replacement() {
        for (const Step& step : std::views::reverse(steps_)) {
            if (!step.placed)
                unlink(step.staged.c_str());
            else if (!finished_ && !step.existed)
                unlink(step.path.c_str());
            else if (!finished_)
                rename(step.backup.c_str(), step.path.c_str());
            unlink(step.backup.c_str());
        }
        if (!finished_)
            for (const fs::path& folder : std::views::reverse(madeFolders_))
                rmdir(folder.c_str());
    }

    void prepare(const std::string& path, const std::string& staged) {
        Step& step = steps_.emplace_back(Step{path, staged});
        makeFolder(fs::absolute(path).parent_path());
        struct stat earlier{};
        step.existed = stat(path.c_str(), &earlier) == 0;
        if (!step.existed)
            return;
        chmod(staged.c_str(), earlier.st_mode & ACCESSPERMS);
        // A file system without hard links still gets each file whole, but no way back.
        if (const std::string backup = hiddenPathBeside(path); link(path.c_str(), backup.c_str()) == 0)
            step.backup = backup;
    }

    void finish() {
        for (Step& step : steps_) {
            if (rename(step.staged.c_str(), step.path.c_str()) != 0)
                failWithErrno(step.path, "replace");
            step.placed = true;
        }
        finished_ = true;
        for (const fs::path& folder : changedFolders_)
            fsync(Descriptor(open(folder.c_str(), O_RDONLY | O_CLOEXEC)).number());
    }

private:
    struct Step {
        std::string path;
        std::string staged;
        std::string backup;
        bool existed = false;
        bool placed = false;
    };

    void makeFolder(const fs::path& folder) {
        changedFolders_.insert(folder);
        if (std::error_code ignored; fs::exists(folder, ignored) || !folder.has_relative_path())
            return;
        makeFolder(folder.parent_path());
        if (mkdir(folder.c_str(), ACCESSPERMS) == 0)
            madeFolders_.push_back(folder);
        else if (errno != EEXIST)
            failWithErrno(folder.string(), "create");
    }

    std::vector<Step> steps_;
    std::vector<fs::path> madeFolders_;
    std::set<fs::path> changedFolders_;
    bool finished_ = false;
};

} // namespace

TempFile& OutputSet::create(const std::string& path) {
    auto file = std::make_unique<TempFile>(destinationOf(path));
    file->writesThrough_ = true;
    const std::scoped_lock lock(mutex_);
    return *outputs_.emplace_back(Output{file->name(), std::move(file)}).file;
}

void OutputSet::add(const std::string& path, ByteView bytes) {
    const std::string destination = destinationOf(path);
    const std::scoped_lock lock(mutex_);
    if (!finished_)
        finished_ = std::make_unique<TempFile>(destination);
    outputs_.push_back({destination, nullptr, finished_->append(bytes), bytes.size()});
}

void OutputSet::remove(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    removals_.push_back(path);
}

std::string OutputSet::stage(Output& output) {
    if (output.file)
        return output.file->keep();
    TempFile file(output.path);
    file.appendFrom(*finished_, output.offset, output.size);
    finished_->discard(output.offset, output.size);
    file.sync();
    return file.keep();
}

void OutputSet::commit() {
    // The slow part comes first, while a kill would still leave nothing behind.
    for (const Output& output : outputs_)
        if (output.file)
            output.file->sync();

    std::set<fs::path> written;
    {
        Replacement replacement;
        for (Output& output : outputs_) {
            replacement.prepare(output.path, stage(output));
            written.insert(resolved(output.path));
        }
        replacement.finish();
    }
    for (const std::string& path : removals_) {
        if (written.contains(resolved(path)))
            continue;
        if (unlink(path.c_str()) == 0)
            rmdir(fs::path(path).parent_path().c_str());
        else if (errno != ENOENT)
            failWithErrno(path, "remove");
    }
}

void writeFileAtomically(const std::string& path, ByteView bytes) {
    OutputSet outputs;
    outputs.create(path).append(bytes);
    outputs.commit();
}

} // namespace stipple::inline io
