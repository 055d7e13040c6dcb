# Unless CMAKE_UNITY_BUILD is off, the files of each folder of a target are compiled as one. A build from nothing is
# then quicker, since headers are parsed and templates made once. Two files of a folder may therefore not
# use one name for different things, even in an unnamed namespace.

# stipple_group_by_folder(FOLDER) arranges that for the targets in and below FOLDER.
function(stipple_group_by_folder folder)
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    foreach(target ${targets})
        set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
        get_property(sources TARGET ${target} PROPERTY SOURCES)
        list(FILTER sources INCLUDE REGEX "\\.cpp$")
        foreach(source ${sources})
            cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
            # Highway includes such a file again for each instruction set.
            file(STRINGS ${source} repeats REGEX "hwy/foreach_target.h")
            if(NOT repeats)
                cmake_path(GET source PARENT_PATH group)
                cmake_path(GET group FILENAME group)
                set_property(SOURCE ${source} DIRECTORY ${folder} PROPERTY UNITY_GROUP ${group})
            endif()
        endforeach()
    endforeach()
    get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
    foreach(child ${children})
        stipple_group_by_folder(${child})
    endforeach()
endfunction()

if(NOT DEFINED CMAKE_UNITY_BUILD)
    set(CMAKE_UNITY_BUILD ON)
endif()
if(CMAKE_UNITY_BUILD)
    # GCC takes an included source file for a header, and warns of what would be wrong in one.
    add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    cmake_language(DEFER CALL stipple_group_by_folder ${PROJECT_SOURCE_DIR})
endif()
