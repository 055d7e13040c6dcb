#pragma once

#include "viewer/clock.hpp"
#include "viewer/model/notices.hpp"
#include "viewer/model/worker.hpp"

#include <stipple/job.hpp>

#include <atomic>
#include <list>

namespace stipple::viewer {

/// Runs work that may take long. Each task has a thread of its own, shows its progress, and can be cancelled.
class Tasks {
public:
    /// A sequel is what a task leaves to be done on the main thread.
    using Sequel = std::function<void()>;
    using Work = std::function<Sequel(const JobControl&)>;

    /// Tasks that load follow one another. Those that check a source, build levels, find floaters or save a
    /// file run beside them.
    enum class Kind { loading, checking, building, previewing, saving };

    struct Task {
        const Kind kind;
        const std::string label;
        const double started = now();

        /// The fraction stays 0 if the work cannot tell its progress.
        std::atomic<double> fraction = 0;
        std::atomic<bool> isCancelled = false;

        bool isAbandoned = false;
        std::future<Sequel> sequel;
        std::unique_ptr<Worker> worker;
    };

    /// Each task's control starts from `base`. `onEnd` is called on a task's thread.
    Tasks(JobControl base, Notices& notices, std::function<void()> onEnd);
    ~Tasks();

    void start(Kind kind, std::string label, Work work);

    /// Runs the sequels of the tasks that have ended, or posts their errors.
    void update();

    /// Neither of these touches tasks that save. The first returns whether there was any task to cancel.
    /// After the second, even tasks that end well are never heard of again.
    bool cancelLoading();
    void abandonLoading();

    /// Abandoned tasks count until they have let go of what they held.
    bool isAnyRunning(Kind kind) const;
    bool isLoading() const { return isAnyRunning(Kind::loading); }

    /// Returns whether a load has failed since the last abandonLoading().
    bool hasLoadFailed() const { return hasLoadFailed_; }

    std::list<Task>& running() { return tasks_; }

private:
    JobControl base_;
    Notices& notices_;
    std::function<void()> onEnd_;
    bool hasLoadFailed_ = false;
    std::list<Task> tasks_;
};

} // namespace stipple::viewer
