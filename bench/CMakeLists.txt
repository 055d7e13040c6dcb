# Each source file here is a tool that the benchmark scripts run.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
    cmake_path(GET source STEM tool)
    add_executable(${tool} ${source})
    target_link_libraries(${tool} PRIVATE stipple::assets fmt::fmt)
endforeach()
