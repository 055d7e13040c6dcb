find_package(CLI11 REQUIRED)

# The library does the heavy work; optimising the flag parser only slows the build.
add_compile_options(${stipple_light_optimisation})

# What the viewer uses too.
stipple_sources(sources .)
set(common ${sources})
list(FILTER common INCLUDE REGEX "^(console|draw_common|flags|.*/host)\\.cpp$")
add_library(stipple_cli_common STATIC ${common})
target_link_libraries(stipple_cli_common PUBLIC stipple::render fmt::fmt glm::glm PRIVATE CLI11::CLI11)

list(REMOVE_ITEM sources ${common})
add_executable(stipple_cli ${sources})
set_target_properties(stipple_cli PROPERTIES OUTPUT_NAME stipple)
target_compile_definitions(stipple_cli PRIVATE STIPPLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(stipple_cli PRIVATE stipple_cli_common CLI11::CLI11 nlohmann_json::nlohmann_json)
stipple_program(stipple_cli)
if(MSVC)
    # No shell of Windows expands *.ply. For MinGW, windows/host.cpp asks the same of the C library.
    target_link_options(stipple_cli PRIVATE setargv.obj)
endif()
