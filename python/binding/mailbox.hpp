#pragma once

#include <stipple/job.hpp>

#include <atomic>
#include <mutex>
#include <utility>

namespace stipple::python {

/// Holds what a long call reports until Python asks for it. So the library's threads never need the GIL, and
/// nothing can deadlock on it.
class Mailbox {
public:
    Mailbox(int threads, AccessOptions access)
        : control_{.threads = threads,
                   .onProgress =
                       [this](const Progress& progress) {
                           const std::scoped_lock lock(mutex_);
                           progress_ = {progress.fraction, std::string(progress.phase)};
                       },
                   .onWarning =
                       [this](const std::string& warning) {
                           const std::scoped_lock lock(mutex_);
                           warnings_.push_back(warning);
                       },
                   .isCancelled = [this] { return isCancelled_.load(); },
                   .access = std::move(access)} {}

    const JobControl& control() const { return control_; }

    void cancel() { isCancelled_ = true; }

    std::pair<double, std::string> progress() {
        const std::scoped_lock lock(mutex_);
        return progress_;
    }

    std::vector<std::string> takeWarnings() {
        const std::scoped_lock lock(mutex_);
        return std::exchange(warnings_, {});
    }

private:
    JobControl control_;
    std::atomic<bool> isCancelled_ = false;
    std::mutex mutex_;
    std::pair<double, std::string> progress_{0, "open"};
    std::vector<std::string> warnings_;
};

} // namespace stipple::python
