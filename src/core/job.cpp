#include "core/job.hpp"

#include "core/fail.hpp"
#include "core/parallel.hpp"

#include <stipple/text.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>
#include <unordered_set>

namespace stipple::inline core {

struct Job::Shared {
    JobControl control;
    std::mutex mutex;
    double reported = 0;
    std::atomic<std::uint64_t> bytesRead = 0;
    std::atomic<std::uint64_t>* totalRead = nullptr;
    std::unordered_set<std::string> warnings;
    std::shared_ptr<void> opener;
};

void Job::run(const JobControl& control, const std::function<void(const Job&)>& work) {
    if (control.threads < 0)
        fail(ErrorKind::invalidArgument, "the thread count cannot be negative, but is {}", control.threads);
    Job job;
    job.shared_ = std::make_shared<Shared>();
    job.shared_->control = control;
    withThreadLimit(control.threads, [&] { work(job); });
}

Job Job::part(double begin, double end, std::string_view phase) const {
    Job part = *this;
    part.begin_ = std::lerp(begin_, end_, begin);
    part.end_ = std::lerp(begin_, end_, end);
    if (!phase.empty())
        part.phase_ = phase;
    return part;
}

JobControl Job::controlForLater() const {
    return shared_ ? JobControl{.threads = shared_->control.threads, .access = shared_->control.access}
                   : JobControl{};
}

void Job::progress(double fraction) const {
    throwIfCancelled();
    if (!shared_ || !shared_->control.onProgress)
        return;
    const std::scoped_lock lock(shared_->mutex);
    shared_->reported = std::max(shared_->reported, std::lerp(begin_, end_, std::clamp(fraction, 0.0, 1.0)));
    shared_->control.onProgress({phase_, shared_->reported});
}

bool Job::isCancelled() const {
    if (!shared_ || !shared_->control.isCancelled)
        return false;
    const std::scoped_lock lock(shared_->mutex);
    return shared_->control.isCancelled();
}

void Job::throwIfCancelled() const {
    if (isCancelled())
        fail(ErrorKind::cancelled, "cancelled");
}

void Job::warn(const std::string& message) const {
    if (!shared_ || !shared_->control.onWarning)
        return;
    const std::scoped_lock lock(shared_->mutex);
    if (shared_->warnings.insert(message).second)
        shared_->control.onWarning(printable(withoutSecrets(message)));
}

Job Job::refusing(Severity least, ErrorKind kind) const {
    Job strict = *this;
    strict.refused_ = least;
    strict.refusal_ = kind;
    return strict;
}

void Job::report(Severity severity, const std::string& message) const {
    if (refused_ && severity >= *refused_)
        fail(refusal_, "{}{}", message,
             refusal_ == ErrorKind::loss ? ". To go on as it is, pass --allow-loss" : "");
    warn(message);
}

void Job::countRead(std::uint64_t bytes) const {
    if (!shared_)
        return;
    shared_->bytesRead += bytes;
    if (shared_->totalRead)
        *shared_->totalRead += bytes;
}

void Job::addReadsTo(std::atomic<std::uint64_t>& total) const {
    if (shared_)
        shared_->totalRead = &total;
}

std::uint64_t Job::bytesRead() const {
    return shared_ ? shared_->bytesRead.load() : 0;
}

std::shared_ptr<void>
Job::opener(const std::function<std::shared_ptr<void>(const AccessOptions&)>& make) const {
    if (!shared_)
        return make({});
    const std::scoped_lock lock(shared_->mutex);
    if (!shared_->opener)
        shared_->opener = make(shared_->control.access);
    return shared_->opener;
}

} // namespace stipple::inline core
