#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

namespace stipple::inline stream {

/// A few threads, started when first needed, that run loads in the order they were asked for.
class Workers {
public:
    /// Whether the workers are closing, in which case a task should end as soon as it can.
    using IsClosing = std::function<bool()>;

    /// A task must not throw.
    using Task = std::function<void(const IsClosing&)>;

    explicit Workers(std::size_t maxThreads);

    /// Every task still gets its turn. The destructor may be reached from within a task, which is then not
    /// waited for.
    ~Workers();

    /// Any thread may call it.
    void add(Task task);

private:
    struct Queue;

    std::size_t maxThreads_;
    std::shared_ptr<Queue> queue_;
    std::vector<std::thread> threads_;
};

} // namespace stipple::inline stream
