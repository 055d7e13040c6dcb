pkg_check_modules(stipple_glfw IMPORTED_TARGET glfw3>=3.3)

# Debian describes Dear ImGui to pkg-config, and conda-forge and vcpkg describe it to CMake.
find_package(imgui CONFIG QUIET)
if(NOT TARGET imgui::imgui)
    pkg_check_modules(stipple_imgui IMPORTED_TARGET imgui>=1.86)
    if(stipple_imgui_FOUND)
        add_library(imgui::imgui ALIAS PkgConfig::stipple_imgui)
    endif()
endif()

if(NOT stipple_glfw_FOUND OR NOT TARGET imgui::imgui)
    message(WARNING "Leaving out the viewer, which needs GLFW 3.3 and Dear ImGui 1.86, or later ones. "
                    "STIPPLE_BUILD_VIEWER=OFF leaves it out without this warning.")
    return()
endif()

# The viewer is part of the `stipple` program.
add_compile_options(${stipple_light_optimisation})

# All that needs no window.
file(GLOB sources CONFIGURE_DEPENDS camera/*.cpp model/*.cpp)
add_library(stipple_viewer_model STATIC ${sources})
target_include_directories(stipple_viewer_model PUBLIC ${PROJECT_SOURCE_DIR}/apps)
target_link_libraries(stipple_viewer_model PUBLIC stipple_cli_common)
stipple_precompile(stipple_viewer_model libraries)

stipple_sources(sources platform ui)
add_library(stipple_viewer STATIC viewer.cpp ${sources})
stipple_shaders(stipple_viewer ${CMAKE_CURRENT_SOURCE_DIR}/platform)
if(WIN32)
    target_link_libraries(stipple_viewer PRIVATE PkgConfig::stipple_glfw)
else()
    # Only GLFW's header is used: the library is opened at run time.
    target_include_directories(stipple_viewer SYSTEM PRIVATE ${stipple_glfw_INCLUDE_DIRS})
endif()
target_compile_definitions(stipple_viewer INTERFACE STIPPLE_HAS_VIEWER)
target_link_libraries(stipple_viewer PUBLIC stipple_viewer_model PRIVATE imgui::imgui ${CMAKE_DL_LIBS})
stipple_precompile(stipple_viewer libraries)

# Except on Windows, only OpenXR's headers are used, and its loader is opened at run time.
find_path(STIPPLE_OPENXR_INCLUDE_DIR openxr/openxr.h)
if(STIPPLE_OPENXR_INCLUDE_DIR)
    stipple_sources(sources headset)
    target_sources(stipple_viewer PRIVATE ${sources})
    target_include_directories(stipple_viewer SYSTEM PRIVATE ${STIPPLE_OPENXR_INCLUDE_DIR})
    target_compile_definitions(stipple_viewer PUBLIC STIPPLE_HAS_HEADSET)
    if(WIN32)
        find_package(jsoncpp CONFIG REQUIRED)
        find_package(OpenXR CONFIG REQUIRED)
        target_link_libraries(stipple_viewer PRIVATE OpenXR::openxr_loader)
    endif()
endif()

target_link_libraries(stipple_cli PRIVATE stipple_viewer)
