# Each source file here is a tool that the benchmark scripts run.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
    cmake_path(GET source STEM tool)
    add_executable(${tool} ${source})
    target_link_libraries(${tool} PRIVATE stipple::assets fmt::fmt)
endforeach()
target_link_libraries(clip_link PRIVATE stipple::render)
target_link_libraries(render_detail PRIVATE stipple::render)
target_link_libraries(render_filter PRIVATE stipple::render)
target_link_libraries(stream_evict PRIVATE stipple::render stipple_select)
target_link_libraries(stream_scene PRIVATE stipple::render)
target_link_libraries(stream_select PRIVATE stipple_load)
target_link_libraries(tree_fidelity PRIVATE stipple::render)
target_link_libraries(twin_swap PRIVATE stipple::render)

# These take .untoldgs chunks apart, which the public library does not offer.
target_link_libraries(cook_like_untold PRIVATE stipple_formats)
target_link_libraries(keep_prefixes PRIVATE stipple_formats)
