cmake_minimum_required(VERSION 3.25)
project(stipple VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Cooks, streams and draws Gaussian splats")

option(STIPPLE_BUILD_TESTS "Build the tests, benchmark tools and examples" ${PROJECT_IS_TOP_LEVEL})
option(STIPPLE_BUILD_VIEWER "Build `stipple view`, if GLFW and Dear ImGui are found" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# No contraction into fused multiply-adds: the same input must cook to the same bytes on every machine.
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
                    -ffp-contract=off -fno-math-errno)

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
include(cmake/Shaders.cmake)

add_subdirectory(src)
add_subdirectory(apps/cli)

if(STIPPLE_BUILD_VIEWER AND glfw_FOUND AND imgui_FOUND)
    add_subdirectory(apps/viewer)
elseif(STIPPLE_BUILD_VIEWER)
    message(STATUS "Leaving out the viewer, which needs GLFW 3.3 and Dear ImGui 1.86")
endif()

if(STIPPLE_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(bench)
    add_subdirectory(examples)
endif()
