#pragma once

#include <cstdint>

// This is what the program needs of the system that it runs on. The folders `posix` and `windows` each
// implement it.

namespace stipple::cli {

/// `onInterrupt` is called at each Ctrl-C, in a signal handler or on a thread of its own.
void prepareProcess(void (*onInterrupt)());

/// Returns whether standard error is a terminal.
bool hasTerminal();

/// Returns the resident memory of this process, or 0 if the system does not tell.
std::uint64_t processBytes();

} // namespace stipple::cli
