add_library(simulated_gpu SHARED layer.cpp workgroup.cpp)
target_include_directories(simulated_gpu PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_compile_definitions(simulated_gpu PUBLIC STIPPLE_SIMULATION_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(simulated_gpu PRIVATE Vulkan::Headers)

file(GENERATE OUTPUT layer.json CONTENT [[
{"file_format_version": "1.1.2",
 "layer": {"name": "VK_LAYER_STIPPLE_simulated_gpu", "type": "GLOBAL", "api_version": "1.3.0",
           "implementation_version": "1", "description": "For tests",
           "library_path": "$<TARGET_FILE:simulated_gpu>"}}
]])
