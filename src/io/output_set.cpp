#include "io/output_set.hpp"

#include "core/fail.hpp"
#include "io/paths.hpp"
#include "io/replacement.hpp"
#include "io/url.hpp"

#include <algorithm>
#include <filesystem>

namespace stipple::inline io {
namespace {

namespace fs = std::filesystem;

void requireFileName(const std::string& path) {
    if (isUrl(path))
        fail(ErrorKind::invalidArgument, "{}: cannot be written, since it is a URL", Url(path).name());
    const std::optional<FileFacts> facts = factsOf(path);
    if (!fs::path(path).has_filename() || (facts && facts->kind != FileFacts::Kind::file))
        fail(ErrorKind::io, "{}: cannot be written, since it is a folder, pipe or device", path);
}

/// Returns the file that a link leads to. Any other path stays as it is.
std::string followed(const std::string& path) {
    return isLink(path) && factsOf(path) ? resolvedPathOf(path).string() : path;
}

} // namespace

OutputSet::OutputSet(std::string output, std::unique_ptr<OutputGuard> guard, Job job)
    : output_(std::move(output)), guard_(std::move(guard)), job_(std::move(job)) {
    if (output_.empty() || isUrl(output_))
        return;
    // After a kill, the earlier files must be back before they are judged, or read as a source.
    Replacement::recover(output_, job_);
    if (guard_)
        guard_->checkName();
}

TempFile& OutputSet::create(const std::string& path) {
    requireFileName(path);
    if (guard_)
        guard_->check(path);
    auto file = std::make_unique<TempFile>(output_.empty() || path == output_ ? followed(path) : path);
    file->writesThrough_ = true;
    const std::scoped_lock lock(mutex_);
    return *outputs_.emplace_back(Output{path, std::move(file)}).file;
}

void OutputSet::add(const std::string& path, ByteView bytes) {
    requireFileName(path);
    const std::scoped_lock lock(mutex_);
    if (!finished_)
        finished_ = std::make_unique<TempFile>(output_.empty() ? path : output_);
    outputs_.push_back({path, nullptr, finished_->append(bytes), bytes.size()});
}

void OutputSet::closeFiles() {
    const std::scoped_lock lock(mutex_);
    for (Output& output : outputs_) {
        if (!output.file)
            continue;
        if (!finished_)
            finished_ = std::make_unique<TempFile>(output_.empty() ? output.path : output_);
        output.offset = finished_->size();
        output.size = output.file->size();
        finished_->appendFrom(*output.file, 0, output.size);
        output.file.reset();
    }
}

void OutputSet::stage(Output& output, const std::string& staged) {
    if (output.file) {
        output.file->keepAs(staged);
        return;
    }
    TempFile file(staged);
    file.name_ = output.path;
    file.appendFrom(*finished_, output.offset, output.size);
    finished_->discard(output.offset, output.size);
    file.sync();
    file.keepAs(staged);
}

void OutputSet::commit() {
    // The slow part comes first, while signals are still heeded and no other writer has to wait.
    for (const Output& output : outputs_)
        if (output.file)
            output.file->sync();

    if (output_.empty())
        output_ = outputs_.at(0).path;
    std::ranges::stable_partition(outputs_, [&](const Output& output) { return output.path == output_; });
    const bool isAlone = outputs_.size() == 1 && outputs_[0].path == output_;
    const std::string destination = isAlone ? followed(output_) : output_;

    Replacement replacement(destination, job_);
    std::vector<OutputGuard::File> files;
    for (Output& output : outputs_) {
        files.push_back({output.path, replacement.stage(isAlone ? destination : output.path)});
        stage(output, files.back().staged);
    }
    if (guard_)
        for (const std::string& leftOver : guard_->approve(files))
            replacement.remove(leftOver);
    replacement.finish();
}

} // namespace stipple::inline io
