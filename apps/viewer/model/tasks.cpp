#include "viewer/model/tasks.hpp"

#include <algorithm>
#include <utility>

namespace stipple::viewer {

Tasks::Tasks(JobControl base, Notices& notices, std::function<void()> onEnd)
    : base_(std::move(base)), notices_(notices), onEnd_(std::move(onEnd)) {}

Tasks::~Tasks() {
    for (Task& task : tasks_)
        task.isCancelled = true;
}

void Tasks::start(Kind kind, std::string label, Work work) {
    Task& task = tasks_.emplace_back(kind, std::move(label));
    JobControl control = base_;
    control.onProgress = [&task](const Progress& progress) { task.fraction = progress.fraction; };
    control.isCancelled = [&task] { return task.isCancelled.load(); };
    task.worker = std::make_unique<Worker>(onEnd_);
    // What the work holds is let go of on its own thread, since that may take a while too.
    task.sequel = task.worker->submit(
        [work = std::move(work), control]() mutable { return std::exchange(work, {})(control); });
}

void Tasks::update() {
    for (auto task = tasks_.begin(); task != tasks_.end();) {
        if (!isReady(task->sequel)) {
            ++task;
            continue;
        }
        if (!task->isAbandoned && !notices_.attempt([&] { task->sequel.get()(); }))
            hasLoadFailed_ |= task->kind == Kind::loading && !task->isCancelled;
        task = tasks_.erase(task);
    }
}

bool Tasks::cancelLoading() {
    bool hasCancelled = false;
    for (Task& task : tasks_)
        if (task.kind != Kind::saving && !task.isCancelled.exchange(true))
            hasCancelled = true;
    return hasCancelled;
}

void Tasks::abandonLoading() {
    cancelLoading();
    hasLoadFailed_ = false;
    for (Task& task : tasks_)
        task.isAbandoned = task.kind != Kind::saving;
}

bool Tasks::isAnyRunning(Kind kind) const {
    return std::ranges::find(tasks_, kind, &Task::kind) != tasks_.end();
}

} // namespace stipple::viewer
