# What differs between systems and compilers.

# No contraction into fused multiply-adds: the same input must cook to the same bytes on every machine.
if(MSVC)
    # The two silenced warnings are of another compiler's pragma, and of a struct that alignas has padded.
    add_compile_options(/W3 /wd4068 /wd4324 /fp:precise /utf-8 /bigobj /permissive- /Zc:preprocessor /Zc:__cplusplus)
    add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
else()
    add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
                        -ffp-contract=off -fno-math-errno)
endif()
if(WIN32)
    add_compile_definitions(_WIN32_WINNT=0x0A00 NOGDI NOMINMAX WIN32_LEAN_AND_MEAN)
endif()

# The flag for code that is not worth the time which full optimisation takes.
set(stipple_light_optimisation $<$<NOT:$<OR:$<CONFIG:Debug>,$<CXX_COMPILER_ID:MSVC>>>:-O1>)

# stipple_sources(VARIABLE FOLDER...) lists the .cpp files in and below the folders. Those in a folder named
# `posix` or `windows` are for that kind of system alone.
function(stipple_sources variable)
    list(TRANSFORM ARGN APPEND /*.cpp)
    file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${ARGN})
    if(WIN32)
        list(FILTER sources EXCLUDE REGEX "(^|/)posix/")
    else()
        list(FILTER sources EXCLUDE REGEX "(^|/)windows/")
    endif()
    set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# stipple_program(TARGET) has Windows give a program its arguments and file names in UTF-8.
function(stipple_program target)
    if(MSVC)
        target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/windows/program.manifest)
    elseif(WIN32)
        target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/windows/program.rc)
    endif()
endfunction()
if(MINGW)
    enable_language(RC)
endif()
