find_package(CLI11 REQUIRED)

# The library does the heavy work; optimising the flag parser only slows the build.
add_compile_options($<$<NOT:$<CONFIG:Debug>>:-O1>)

# What the viewer uses too.
set(common console.cpp draw_common.cpp flags.cpp)
add_library(stipple_cli_common STATIC ${common})
target_link_libraries(stipple_cli_common PUBLIC stipple::render fmt::fmt glm::glm PRIVATE CLI11::CLI11)

file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${common})
add_executable(stipple_cli ${sources})
set_target_properties(stipple_cli PROPERTIES OUTPUT_NAME stipple)
target_compile_definitions(stipple_cli PRIVATE STIPPLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(stipple_cli PRIVATE stipple_cli_common CLI11::CLI11 nlohmann_json::nlohmann_json)
