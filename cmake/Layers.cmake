# stipple_layer(NAME [USES layer...] [LIBRARIES target...] [HEADERS target...]) builds src/NAME as stipple_NAME.
# HEADERS are libraries with nothing to link.
#
# A layer's include path shows its own folder and those of the layers it uses, and no others, so an
# include that reaches up the stack does not compile.
function(stipple_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LIBRARIES;HEADERS")
    set(folder ${PROJECT_SOURCE_DIR}/src/${name})
    set(view ${PROJECT_BINARY_DIR}/layers/${name})
    if(CMAKE_HOST_WIN32)
        # Few users may make links there, so the other systems keep the layers apart.
        set(view ${PROJECT_SOURCE_DIR}/src)
    else()
        file(MAKE_DIRECTORY ${view})
        file(CREATE_LINK ${folder} ${view}/${name} SYMBOLIC)
    endif()

    stipple_sources(sources ${folder})
    add_library(stipple_${name} STATIC ${sources})
    target_include_directories(stipple_${name} PUBLIC $<BUILD_INTERFACE:${view}>
                                                      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    list(TRANSFORM layer_USES PREPEND stipple_)
    list(TRANSFORM layer_HEADERS REPLACE .+ $<BUILD_INTERFACE:\\0>)
    target_link_libraries(stipple_${name} PUBLIC ${layer_USES} ${layer_LIBRARIES} ${layer_HEADERS})
    stipple_precompile(stipple_${name} libraries)

    set_target_properties(stipple_${name} PROPERTIES EXPORT_NAME detail_${name})
    set_property(GLOBAL APPEND PROPERTY STIPPLE_LIBRARIES stipple_${name})
endfunction()

# stipple_public_library(NAME LAYER) makes stipple::NAME, which links LAYER but shows only include/.
function(stipple_public_library name layer)
    add_library(stipple_public_${name} INTERFACE)
    add_library(stipple::${name} ALIAS stipple_public_${name})
    target_compile_features(stipple_public_${name} INTERFACE cxx_std_20)
    target_include_directories(stipple_public_${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(stipple_public_${name} INTERFACE $<LINK_ONLY:stipple_${layer}>)

    set_target_properties(stipple_public_${name} PROPERTIES EXPORT_NAME ${name})
    set_property(GLOBAL APPEND PROPERTY STIPPLE_LIBRARIES stipple_public_${name})
endfunction()
