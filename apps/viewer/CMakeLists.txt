# The viewer is part of the `stipple` program.
add_compile_options(-O1)

# All that needs no window.
file(GLOB sources CONFIGURE_DEPENDS camera/*.cpp model/*.cpp)
add_library(viewer_model STATIC ${sources})
target_include_directories(viewer_model PUBLIC ${PROJECT_SOURCE_DIR}/apps)
target_link_libraries(viewer_model PUBLIC cli_common)

# Only GLFW's header is used here: the library is opened at run time.
file(GLOB sources CONFIGURE_DEPENDS *.cpp platform/*.cpp ui/*.cpp)
add_library(viewer STATIC ${sources})
stipple_shaders(viewer ${CMAKE_CURRENT_SOURCE_DIR}/platform)
target_include_directories(viewer SYSTEM PRIVATE ${glfw_INCLUDE_DIRS})
target_compile_definitions(viewer INTERFACE STIPPLE_HAS_VIEWER)
target_link_libraries(viewer PUBLIC viewer_model PRIVATE PkgConfig::imgui ${CMAKE_DL_LIBS})

target_link_libraries(stipple_cli PRIVATE viewer)
