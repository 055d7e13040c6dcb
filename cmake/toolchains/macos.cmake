# Compiles and links for macOS on Apple's processors, with the Zig that .ci/platform/macos has installed.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 22)
set(CMAKE_SYSTEM_PROCESSOR arm64)
cmake_path(SET stipple_zig NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../build-platforms/macos/zig)
set(CMAKE_C_COMPILER ${stipple_zig}/cc)
set(CMAKE_CXX_COMPILER ${stipple_zig}/c++)
set(CMAKE_AR ${stipple_zig}/ar)
set(CMAKE_RANLIB ${stipple_zig}/ranlib)
set(CMAKE_INSTALL_NAME_TOOL false)

set(stipple_target macos)
include(${CMAKE_CURRENT_LIST_DIR}/cross_libraries.cmake)
