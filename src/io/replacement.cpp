#include "io/replacement.hpp"

#include "core/fail.hpp"
#include "io/crc32.hpp"
#include "io/paths.hpp"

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

/// The journal lists the steps, each as '+' or '-', a name and a zero byte. It is written before the first of
/// them is taken.
constexpr const char* kJournal = "journal";

fs::path stagingOf(const fs::path& output) {
    const std::string name = fmt::format(".stipple-{:08x}", crc32Of(asBytes(output.filename().string())));
    return output.parent_path() / name;
}

/// A link counts, wherever it leads.
bool isThere(const fs::path& path) {
    return isLink(path) || factsOf(path);
}

bool isUnfinishedNote(const fs::path& path) {
    const std::optional<FileFacts> facts = factsOf(path);
    if (!facts || facts->kind != FileFacts::Kind::file || facts->size != kUnfinishedNote.size())
        return false;
    std::ifstream stream(path, std::ios::binary);
    std::string text;
    std::getline(stream, text, '\0');
    return text == kUnfinishedNote;
}

void writeSynced(const fs::path& path, std::string_view text, const std::string& name) {
    const Descriptor file = Descriptor::create(path);
    if (!file.isOpen())
        failTo("create", name);
    file.write(0, asBytes(text), name);
    file.sync(name);
}

/// Returns whether it was this call that made it.
bool makeOneFolder(const fs::path& folder, const std::string& name) {
    std::error_code error;
    const bool isMade = fs::create_directory(folder, error);
    if (error && error != std::errc::file_exists)
        failTo("create", name, error);
    return isMade;
}

void moveInto(const fs::path& from, const fs::path& path) {
    if (const std::error_code error = renameFile(from, path))
        failTo("replace", path.string(), error);
}

void makeFolder(const fs::path& folder, std::vector<fs::path>& made) {
    if (std::error_code ignored; !folder.has_relative_path() || fs::exists(folder, ignored))
        return;
    makeFolder(folder.parent_path(), made);
    if (makeOneFolder(folder, folder.string()))
        made.push_back(folder);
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
    lock_.removeFolder();
    for (const fs::path& folder : std::views::reverse(madeFolders_))
        removeEmptyFolder(folder);
}

void Replacement::recover(const std::string& output, const Job& job) {
    if (isThere(stagingOf(output)))
        const Replacement nothing(output, job);
}

bool Replacement::tryToLock() {
    makeFolder(folder_, madeFolders_);
    makeOneFolder(staging_, output_);
    return lock_.tryToTake(staging_);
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
        text += (step.isWritten ? '+' : '-') + step.name.generic_string() + '\0';
    writeSynced(staging_ / kJournal, text, output_);
}

void Replacement::readJournal() {
    std::ifstream journal(staging_ / kJournal, std::ios::binary);
    for (std::string entry; std::getline(journal, entry, '\0') && entry.size() > 1;) {
        const fs::path name = entry.substr(1);
        // The folder may have come from anywhere.
        if (name.has_root_path() || std::ranges::count(name, "..") > 0)
            fail(ErrorKind::corrupt, "{}: names a file outside its folder; remove it", staging_.string());
        steps_.push_back({name, entry[0] == '+'});
    }
}

void Replacement::moveAside(std::size_t step) const {
    const fs::path path = pathOf(step);
    if (std::error_code ignored; !isLink(path) && fs::is_directory(path, ignored))
        fail(ErrorKind::io, "{}: cannot replace: it is a folder", path.string());
    if (const std::error_code error = renameFile(path, oldFile(step));
        error && error != std::errc::no_such_file_or_directory)
        failTo("replace", path.string(), error);
}

void Replacement::place(std::size_t step) const {
    std::vector<fs::path> made;
    makeFolder(pathOf(step).parent_path(), made);
    moveInto(newFile(step), pathOf(step));
}

void Replacement::replaceInSteps() {
    const fs::path note = staging_ / "note";
    writeSynced(note, kUnfinishedNote, output_);
    writeJournal();
    moveAside(0);
    makeFolder(pathOf(0).parent_path(), madeFolders_);
    moveInto(note, pathOf(0));
    for (std::size_t step = 1; step < steps_.size(); ++step)
        moveAside(step);
    for (std::size_t step = 1; step < steps_.size(); ++step)
        if (steps_[step].isWritten)
            place(step);
    place(0);
}

void Replacement::finish() {
    std::set<fs::path> changedFolders;
    for (const fs::path& made : madeFolders_)
        changedFolders.insert(made.parent_path());
    for (std::size_t step = 0; step < steps_.size(); ++step) {
        changedFolders.insert(pathOf(step).parent_path());
        if (steps_[step].isWritten)
            copyPermissions(pathOf(step), newFile(step));
    }
    // A file system that will not replace a file while it is open still lets it be moved aside.
    if (steps_.size() > 1 || renameFile(newFile(0), pathOf(0)))
        replaceInSteps();

    for (const Step& step : steps_)
        if (!step.isWritten)
            removeEmptyFoldersAbove(step.name);
    for (const fs::path& folder : changedFolders)
        syncFolder(folder);
}

/// Goes by the files alone, so that it can take up wherever finish() or an earlier undo() stopped.
bool Replacement::undo() const {
    // A real file in the first place means that all is done or nothing is.
    if (steps_.empty() || !isThere(staging_ / kJournal) ||
        (isThere(pathOf(0)) && !isUnfinishedNote(pathOf(0))) || !isThere(newFile(0)))
        return true;
    for (std::size_t step = 1; step < steps_.size(); ++step) {
        if (!steps_[step].isWritten || isBeyondLink(steps_[step].name))
            continue;
        // A file that has left the hidden folder goes back, or an empty one if it is gone. That keeps a
        // second undo() from taking the old file, once that is in place again, for the new one.
        if (const std::error_code error =
                isThere(newFile(step)) ? std::error_code() : renameFile(pathOf(step), newFile(step));
            error && (error != std::errc::no_such_file_or_directory || !std::ofstream(newFile(step))))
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
        if (renameFile(oldFile(step), pathOf(step)))
            return false;
    }
    return !isUnfinishedNote(pathOf(0)) || removeFile(pathOf(0), folder_);
}

void Replacement::clear() {
    steps_.clear();
    std::error_code ignored;
    // Without the journal the rest means nothing, however much of it a kill may leave.
    fs::remove(staging_ / kJournal, ignored);
    for (fs::directory_iterator entry(staging_, ignored); entry != end(entry); entry.increment(ignored))
        removeFile(entry->path(), folder_);
}

void Replacement::removeEmptyFoldersAbove(const fs::path& name) const {
    fs::path folder = name.parent_path();
    while (!folder.empty() && removeEmptyFolder(folder_ / folder))
        folder = folder.parent_path();
}

} // namespace stipple::inline io
