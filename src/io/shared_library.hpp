#pragma once

namespace stipple::inline io {

// These names also find a loader that the program has opened already, under whichever name. A second copy
// would not understand the first one's handles.
#if defined(_WIN32)
inline constexpr const char* kVulkanLoader = "vulkan-1.dll";
#elif defined(__APPLE__)
inline constexpr const char* kVulkanLoader = "libvulkan.1.dylib";
#else
inline constexpr const char* kVulkanLoader = "libvulkan.so.1";
#endif

using AnyFunction = void (*)();

/// Opens a library for good, and returns its function of that name. Returns null if either is missing.
AnyFunction functionOf(const char* library, const char* name);

} // namespace stipple::inline io
