#pragma once

#include <cstddef>
#include <functional>

// Most code needs only these few parallel patterns, and so need not compile oneTBB's headers.

namespace stipple::inline core {

/// Calls `body(begin, end)` on consecutive blocks of `blockSize` items. The blocks are the same at any thread
/// count, so results kept per block (`begin / blockSize`) are too. An exception is passed on to the caller.
void parallelBlocks(std::size_t count, std::size_t blockSize,
                    const std::function<void(std::size_t begin, std::size_t end)>& body);

/// Calls `body(index)` for each of a number of sizeable tasks.
void parallelTasks(std::size_t count, const std::function<void(std::size_t index)>& body);

/// Calls `body(0)` and `body(1)`, at the same time if they are `sizeable`.
void bothSides(bool sizeable, const std::function<void(std::size_t side)>& body);

/// Runs `work` with at most `threads` threads, or with the caller's limit if that is 0.
void withThreadLimit(int threads, const std::function<void()>& work);

/// Returns the most threads that work started here may use.
int threadCount();

} // namespace stipple::inline core
