#include "viewer/model/worker.hpp"

namespace stipple::viewer {

Worker::Worker(std::function<void()> afterEach)
    : thread_([this, afterEach = std::move(afterEach)](const std::stop_token& stop) {
          while (const std::function<void()> job = take(stop)) {
              job();
              afterEach();
          }
      }) {}

void Worker::add(std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
    added_.notify_one();
}

std::function<void()> Worker::take(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    added_.wait(lock, stop, [&] { return !jobs_.empty(); });
    if (stop.stop_requested())
        return {};
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
}

} // namespace stipple::viewer
