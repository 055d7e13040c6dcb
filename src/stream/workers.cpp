#include "stream/workers.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

namespace stipple::inline stream {

struct Workers::Queue {
    /// Returns nothing once the workers are closing and all tasks have been taken.
    Task take() {
        std::unique_lock lock(mutex);
        ++idle;
        changed.wait(lock, [&] { return closing || !tasks.empty(); });
        --idle;
        if (tasks.empty())
            return {};
        Task task = std::move(tasks.front());
        tasks.pop_front();
        return task;
    }

    std::mutex mutex;
    std::condition_variable changed;
    std::deque<Task> tasks;
    std::size_t idle = 0;
    std::atomic<bool> closing = false;
};

Workers::Workers(std::size_t maxThreads) : maxThreads_(maxThreads), queue_(std::make_shared<Queue>()) {}

Workers::~Workers() {
    {
        const std::scoped_lock lock(queue_->mutex);
        queue_->closing = true;
    }
    queue_->changed.notify_all();
    for (std::thread& thread : threads_) {
        if (thread.get_id() == std::this_thread::get_id())
            thread.detach();
        else
            thread.join();
    }
}

void Workers::add(Task task) {
    const std::scoped_lock lock(queue_->mutex);
    queue_->tasks.push_back(std::move(task));
    queue_->changed.notify_one();
    if (queue_->tasks.size() <= queue_->idle || threads_.size() == maxThreads_)
        return;
    threads_.emplace_back([queue = queue_] {
        while (const Task next = queue->take())
            next([&] { return queue->closing.load(); });
    });
}

} // namespace stipple::inline stream
