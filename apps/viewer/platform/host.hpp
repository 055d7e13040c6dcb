#pragma once

#include <string>
#include <vector>

// This is what the viewer needs of the system that it runs on. The folders `posix` and `windows` each
// implement it, and glfw() too.

namespace stipple::viewer {

/// Returns an empty text if the user has none.
std::string homeFolder();

/// Returns the roots of the drives, on a system that has more than one root.
std::vector<std::string> drives();

void closeDescriptor(int descriptor);

enum class Loader { vulkan, openXr };
using AnyFunction = void (*)();

/// Returns the function by which a loader gives out all others, or null if it is not installed.
AnyFunction entryOf(Loader loader);

} // namespace stipple::viewer
