#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

namespace stipple::viewer {

/// A worker is a thread that does jobs in the order given. Destroying it waits for the job under way, and
/// drops the rest.
class Worker {
public:
    /// `afterEach` is called on that thread, once a job's future is ready.
    explicit Worker(std::function<void()> afterEach);

    template <typename Job>
    auto submit(Job job) {
        const auto task = std::make_shared<std::packaged_task<std::invoke_result_t<Job>()>>(std::move(job));
        auto future = task->get_future();
        add([task] { (*task)(); });
        return future;
    }

private:
    void add(std::function<void()> job);
    std::function<void()> take(const std::stop_token& stop);

    std::mutex mutex_;
    std::condition_variable_any added_;
    std::deque<std::function<void()>> jobs_;
    std::jthread thread_;
};

template <typename Result>
bool isReady(const std::future<Result>& future) {
    return future.valid() && future.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

} // namespace stipple::viewer
