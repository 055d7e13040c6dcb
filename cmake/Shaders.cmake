# stipple_shaders(TARGET FOLDER) compiles each FOLDER/NAME.comp into the array stipple::spirv::NAME, which
# TARGET finds in "spirv/NAME.hpp". NAME.vert and NAME.frag become NAMEVertex and NAMEFragment.
function(stipple_shaders target folder)
    set(generated ${PROJECT_BINARY_DIR}/generated)
    file(GLOB shaders CONFIGURE_DEPENDS ${folder}/*.comp ${folder}/*.vert ${folder}/*.frag)
    foreach(shader ${shaders})
        cmake_path(GET shader FILENAME name)
        string(REPLACE .comp "" name ${name})
        string(REPLACE .vert Vertex name ${name})
        string(REPLACE .frag Fragment name ${name})
        set(words ${generated}/spirv/${name}.inc)
        file(CONFIGURE OUTPUT ${generated}/spirv/${name}.hpp CONTENT [[
#pragma once
#include <cstdint>
namespace stipple::spirv {
inline constexpr std::uint32_t ${name}[] = {
#include "${name}.inc"
};
}
]])
        add_custom_command(
            OUTPUT ${words}
            COMMAND Vulkan::glslc --target-env=vulkan1.2 -O -Werror -I ${PROJECT_SOURCE_DIR}/src -mfmt=num
                    -MD -MF ${words}.d -o ${words} ${shader}
            DEPENDS ${shader}
            DEPFILE ${words}.d
            COMMENT "Compiling shader ${name}")
        target_sources(${target} PRIVATE ${words})
    endforeach()
    target_include_directories(${target} PRIVATE ${generated})
endfunction()
