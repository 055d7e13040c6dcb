#pragma once

#include "viewer/clock.hpp"
#include "viewer/model/notices.hpp"
#include "viewer/model/worker.hpp"

#include <stipple/job.hpp>

#include <atomic>
#include <list>

namespace stipple::viewer {

/// Work that may take long. Each piece has a thread of its own, shows its progress, and can be cancelled.
class Tasks {
public:
    /// What is left to do on the main thread.
    using Sequel = std::function<void()>;
    using Work = std::function<Sequel(const JobControl&)>;

    /// Tasks that load follow one another. Those that check a source, build levels, find floaters or save a
    /// file run beside them.
    enum class Kind { loading, checking, building, previewing, saving };

    struct Task {
        const Kind kind;
        const std::string label;
        const double started = now();

        /// Stays 0 if the work cannot tell.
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

    /// Runs the sequels of those that have ended, or posts their errors.
    void update();

    /// These two leave those that save alone. The first returns whether there was any to cancel. After the
    /// second, even those that end well are never heard of again.
    bool cancelLoading();
    void abandonLoading();

    /// Abandoned ones count until they have let go of what they held.
    bool isAnyRunning(Kind kind) const;
    bool isLoading() const { return isAnyRunning(Kind::loading); }

    /// Whether a load has failed since the last were abandoned.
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
