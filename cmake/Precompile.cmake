# stipple_precompile(TARGET GROUP [HEADER...]) spares TARGET's files from parsing the headers that most need,
# which is about a third of compiling one. A group's targets have the same flags, and share what the first made.
#
# Only the project's own native builds do so.
function(stipple_precompile target group)
    get_property(first GLOBAL PROPERTY STIPPLE_PRECOMPILED_${group})
    if(first)
        target_precompile_headers(${target} REUSE_FROM ${first})
    elseif(STIPPLE_BUILD_TESTS AND NOT CMAKE_CROSSCOMPILING)
        target_precompile_headers(${target} PRIVATE <algorithm> <array> <atomic> <chrono> <cmath> <filesystem>
            <functional> <map> <memory> <mutex> <optional> <span> <string> <thread> <vector> <fmt/format.h>
            <glm/gtc/quaternion.hpp> ${ARGN})
        set_property(GLOBAL PROPERTY STIPPLE_PRECOMPILED_${group} ${target})
    endif()
endfunction()
