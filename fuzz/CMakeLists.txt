add_library(fuzz_targets STATIC format_promises.cpp load_promises.cpp targets.cpp)
target_include_directories(fuzz_targets PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fuzz_targets PUBLIC stipple_load)

add_executable(fuzzer main.cpp mutate.cpp mutate_json.cpp)
target_link_libraries(fuzzer PRIVATE fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
