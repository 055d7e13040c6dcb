cmake_minimum_required(VERSION 3.25)
project(stipple VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Cooks, streams and draws Gaussian splats")

option(STIPPLE_BUILD_PROGRAM "Build the `stipple` program" ${PROJECT_IS_TOP_LEVEL})
option(STIPPLE_BUILD_VIEWER "Give it `stipple view`, if GLFW and Dear ImGui are found" ON)
option(STIPPLE_BUILD_C "Build the shared library with the C API" ${PROJECT_IS_TOP_LEVEL})
option(STIPPLE_BUILD_PYTHON "Build the Python module" OFF)
option(STIPPLE_BUILD_TESTS "Build the tests, benchmark tools and examples, and the program" OFF)
option(STIPPLE_BUILD_FUZZER "Build the fuzzer, which needs the flags of the `fuzz` preset" OFF)
option(STIPPLE_INSTALL "Make install rules and packages" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The libraries are static, and may end up in a shared one, such as a plug-in or the Python module.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(cmake/Systems.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
include(cmake/Precompile.cmake)
include(cmake/Shaders.cmake)
include(cmake/Unity.cmake)
include(cmake/WebViewer.cmake)

add_subdirectory(src)

if(STIPPLE_BUILD_PROGRAM OR STIPPLE_BUILD_TESTS)
    add_subdirectory(apps/cli)
    if(STIPPLE_BUILD_VIEWER)
        add_subdirectory(apps/viewer)
    endif()
endif()

if(STIPPLE_BUILD_C OR STIPPLE_BUILD_TESTS)
    add_subdirectory(c)
    add_subdirectory(integrations/godot)
endif()

if(STIPPLE_INSTALL)
    include(cmake/Install.cmake)
endif()

if(STIPPLE_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(bench)
    add_subdirectory(examples)
endif()

if(STIPPLE_BUILD_TESTS OR STIPPLE_BUILD_FUZZER)
    add_subdirectory(fuzz)
endif()

if(STIPPLE_BUILD_PYTHON)
    add_subdirectory(python)
endif()
