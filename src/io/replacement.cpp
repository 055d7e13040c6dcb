#include "io/replacement.hpp"

#include "core/fail.hpp"
#include "io/crc32.hpp"
#include "io/file_status.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <fstream>
#include <ranges>
#include <set>
#include <thread>

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

constexpr auto kPauseForLock = std::chrono::milliseconds(10);

/// The steps, each as '+' or '-', a name and a zero byte. It is written before the first of them is taken.
constexpr const char* kJournal = "journal";

fs::path stagingOf(const fs::path& output) {
    const std::string name = fmt::format(".stipple-{:08x}", crc32Of(asBytes(output.filename().string())));
    return output.parent_path() / name;
}

/// A link counts, wherever it leads.
bool isThere(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(fs::symlink_status(path, ignored));
}

bool isUnfinishedNote(const fs::path& path) {
    std::string text(kUnfinishedNote.size() + 1, '\0');
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    text.resize(std::max<ssize_t>(0, read(file.number(), text.data(), text.size())));
    return text == kUnfinishedNote;
}

void writeSynced(const fs::path& path, std::string_view text, const std::string& name) {
    const Descriptor file(open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, DEFFILEMODE));
    if (!file.isOpen())
        failWithErrno(name, "create");
    file.write(0, asBytes(text), name);
    if (fsync(file.number()) != 0)
        failWithErrno(name, "write");
}

void makeFolder(const fs::path& folder, std::vector<fs::path>& made) {
    if (std::error_code ignored; !folder.has_relative_path() || fs::exists(folder, ignored))
        return;
    makeFolder(folder.parent_path(), made);
    if (mkdir(folder.c_str(), ACCESSPERMS) == 0)
        made.push_back(folder);
    else if (errno != EEXIST)
        failWithErrno(folder.string(), "create");
}

} // namespace

Replacement::Replacement(const std::string& output, const Job& job)
    : output_(output), folder_(fs::path(output).parent_path()), staging_(stagingOf(output)) {
    for (signals_.emplace(); !tryToLock(); signals_.emplace()) {
        signals_.reset();
        std::this_thread::sleep_for(kPauseForLock);
        job.throwIfCancelled();
    }
    readJournal();
    if (!undo())
        fail(ErrorKind::io, "{}: cannot put back the earlier files, which an interrupted run left in {}",
             output_, staging_.string());
    clear();
}

Replacement::~Replacement() {
    // Old files that cannot be put back stay where the next writer will find them.
    if (!undo())
        return;
    clear();
    rmdir(staging_.c_str());
    for (const fs::path& folder : std::views::reverse(madeFolders_))
        rmdir(folder.c_str());
}

void Replacement::recover(const std::string& output, const Job& job) {
    if (isThere(stagingOf(output)))
        const Replacement nothing(output, job);
}

bool Replacement::tryToLock() {
    makeFolder(folder_, madeFolders_);
    if (mkdir(staging_.c_str(), ACCESSPERMS) != 0 && errno != EEXIST)
        failWithErrno(output_, "create");
    lock_ = Descriptor(open(staging_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!lock_.isOpen() && errno != ENOENT)
        failWithErrno(staging_.string(), "open");
    // A file system without locks still gets all the rest.
    if (flock(lock_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return false;
    // The last holder removes the folder before it lets go.
    struct stat held{};
    return fstat(lock_.number(), &held) == 0 && fileIdOf(staging_) == FileId{held.st_dev, held.st_ino};
}

fs::path Replacement::nameOf(const std::string& file) const {
    const fs::path name = fs::path(file).lexically_relative(folder_);
    assert(!name.empty() && *name.begin() != "..");
    return name;
}

fs::path Replacement::newFile(std::size_t step) const {
    return staging_ / fmt::format("{}.new", step);
}

fs::path Replacement::oldFile(std::size_t step) const {
    return staging_ / fmt::format("{}.old", step);
}

bool Replacement::isBeyondLink(const fs::path& name) const {
    return !firstLinkIn(folder_, name.parent_path()).empty();
}

std::string Replacement::stage(const std::string& file) {
    const fs::path name = nameOf(file);
    if (const fs::path link = firstLinkIn(folder_, name.parent_path()); !link.empty())
        steps_.push_back({link});
    steps_.push_back({name, true});
    return newFile(steps_.size() - 1).string();
}

void Replacement::remove(const std::string& file) {
    if (const fs::path name = nameOf(file); !isBeyondLink(name))
        steps_.push_back({name});
}

void Replacement::writeJournal() const {
    std::string text;
    for (const Step& step : steps_)
        text += (step.isWritten ? '+' : '-') + step.name.string() + '\0';
    writeSynced(staging_ / kJournal, text, output_);
}

void Replacement::readJournal() {
    std::ifstream journal(staging_ / kJournal, std::ios::binary);
    for (std::string entry; std::getline(journal, entry, '\0') && entry.size() > 1;) {
        const fs::path name = entry.substr(1);
        // The folder may have come from anywhere.
        if (name.is_absolute() || std::ranges::count(name, "..") > 0)
            fail(ErrorKind::corrupt, "{}: names a file outside its folder; remove it", staging_.string());
        steps_.push_back({name, entry[0] == '+'});
    }
}

void Replacement::moveAside(std::size_t step) const {
    const fs::path path = pathOf(step);
    if (std::error_code ignored; fs::is_directory(fs::symlink_status(path, ignored)))
        fail(ErrorKind::io, "{}: cannot replace: it is a folder", path.string());
    if (rename(path.c_str(), oldFile(step).c_str()) != 0 && errno != ENOENT)
        failWithErrno(path.string(), "replace");
}

void Replacement::place(std::size_t step) const {
    std::vector<fs::path> made;
    makeFolder(pathOf(step).parent_path(), made);
    if (rename(newFile(step).c_str(), pathOf(step).c_str()) != 0)
        failWithErrno(pathOf(step).string(), "replace");
}

void Replacement::finish() {
    std::set<fs::path> changedFolders;
    for (const fs::path& made : madeFolders_)
        changedFolders.insert(made.parent_path());
    for (std::size_t step = 0; step < steps_.size(); ++step) {
        changedFolders.insert(pathOf(step).parent_path());
        if (struct stat old{}; steps_[step].isWritten && stat(pathOf(step).c_str(), &old) == 0)
            chmod(newFile(step).c_str(), old.st_mode & ACCESSPERMS);
    }
    if (steps_.size() > 1) {
        const fs::path note = staging_ / "note";
        writeSynced(note, kUnfinishedNote, output_);
        writeJournal();
        moveAside(0);
        makeFolder(pathOf(0).parent_path(), madeFolders_);
        if (rename(note.c_str(), pathOf(0).c_str()) != 0)
            failWithErrno(pathOf(0).string(), "replace");
    }
    for (std::size_t step = 1; step < steps_.size(); ++step)
        moveAside(step);
    for (std::size_t step = 1; step < steps_.size(); ++step)
        if (steps_[step].isWritten)
            place(step);
    place(0);

    for (const Step& step : steps_)
        if (!step.isWritten)
            removeEmptyFoldersAbove(step.name);
    for (const fs::path& folder : changedFolders)
        fsync(Descriptor(open((folder / ".").c_str(), O_RDONLY | O_CLOEXEC)).number());
}

/// Goes by the files alone, so that it can take up wherever finish() or an earlier undo() stopped.
bool Replacement::undo() const {
    // A real file in the first place means that all is done or nothing is.
    if (steps_.size() < 2 || !isThere(staging_ / kJournal) ||
        (isThere(pathOf(0)) && !isUnfinishedNote(pathOf(0))) || !isThere(newFile(0)))
        return true;
    for (std::size_t step = 1; step < steps_.size(); ++step) {
        if (!steps_[step].isWritten || isBeyondLink(steps_[step].name))
            continue;
        // A file that has left the hidden folder goes back, or an empty one if it is gone. That keeps a
        // second undo() from taking the old file, once that is in place again, for the new one.
        if (!isThere(newFile(step)) && rename(pathOf(step).c_str(), newFile(step).c_str()) != 0 &&
            (errno != ENOENT || !std::ofstream(newFile(step))))
            return false;
        removeEmptyFoldersAbove(steps_[step].name);
    }
    for (std::size_t step = steps_.size(); step-- > 0;) {
        if (!isThere(oldFile(step)))
            continue;
        std::error_code ignored;
        if (isBeyondLink(steps_[step].name))
            return false;
        fs::create_directories(pathOf(step).parent_path(), ignored);
        if (rename(oldFile(step).c_str(), pathOf(step).c_str()) != 0)
            return false;
    }
    return !isUnfinishedNote(pathOf(0)) || unlink(pathOf(0).c_str()) == 0;
}

void Replacement::clear() {
    steps_.clear();
    std::error_code ignored;
    // Without the journal the rest means nothing, however much of it a kill may leave.
    fs::remove(staging_ / kJournal, ignored);
    for (fs::directory_iterator entry(staging_, ignored); entry != end(entry); entry.increment(ignored))
        unlink(entry->path().c_str());
}

void Replacement::removeEmptyFoldersAbove(const fs::path& name) const {
    fs::path folder = name.parent_path();
    while (!folder.empty() && rmdir((folder_ / folder).c_str()) == 0)
        folder = folder.parent_path();
}

} // namespace stipple::inline io
