#include "core/parallel.hpp"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

namespace stipple::inline core {

void parallelBlocks(std::size_t count, std::size_t blockSize,
                    const std::function<void(std::size_t, std::size_t)>& body) {
    parallelTasks((count + blockSize - 1) / blockSize, [&](std::size_t block) {
        body(block * blockSize, std::min(count, (block + 1) * blockSize));
    });
}

void parallelTasks(std::size_t count, const std::function<void(std::size_t)>& body) {
    if (count == 1)
        body(0);
    else
        tbb::parallel_for(std::size_t{0}, count, body);
}

void bothSides(bool sizeable, const std::function<void(std::size_t)>& body) {
    if (sizeable) {
        parallelTasks(2, body);
    } else {
        body(0);
        body(1);
    }
}

void withThreadLimit(int threads, const std::function<void()>& work) {
    if (threads == 0)
        work();
    else
        tbb::task_arena(std::min(threads, tbb::info::default_concurrency())).execute(work);
}

int threadCount() {
    return tbb::this_task_arena::max_concurrency();
}

} // namespace stipple::inline core
