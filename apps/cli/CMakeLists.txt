file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(stipple_cli ${sources})
set_target_properties(stipple_cli PROPERTIES OUTPUT_NAME stipple)
target_compile_definitions(stipple_cli PRIVATE STIPPLE_VERSION="${PROJECT_VERSION}")
# The library does the heavy work; optimising the flag parser only slows the build.
target_compile_options(stipple_cli PRIVATE -O1)
target_link_libraries(stipple_cli PRIVATE stipple::render CLI11::CLI11 fmt::fmt glm::glm
                                          nlohmann_json::nlohmann_json)
