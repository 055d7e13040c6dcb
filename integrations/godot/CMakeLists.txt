# The native part of the Godot add-on, for Linux and Windows. It uses the C API alone, and building it needs nothing of Godot.
if(APPLE)
    return()
endif()

add_compile_options(${stipple_light_optimisation})

stipple_sources(sources native)
add_library(stipple_godot MODULE ${sources})
target_include_directories(stipple_godot PRIVATE native)
target_link_libraries(stipple_godot PRIVATE stipple::c nlohmann_json::nlohmann_json Vulkan::Headers ${CMAKE_DL_LIBS})
set_target_properties(stipple_godot PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                                               BUILD_RPATH_USE_ORIGIN ON)
if(WIN32)
    set_target_properties(stipple_godot PROPERTIES PREFIX "")
endif()
