# stipple_layer(NAME [USES layer...] [LIBRARIES target...]) builds src/NAME as stipple_NAME.
#
# A layer's include path shows its own folder and those of the layers it uses, and no others, so an
# include that reaches up the stack does not compile.
function(stipple_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LIBRARIES")
    set(folder ${PROJECT_SOURCE_DIR}/src/${name})
    set(view ${PROJECT_BINARY_DIR}/layers/${name})
    file(MAKE_DIRECTORY ${view})
    file(CREATE_LINK ${folder} ${view}/${name} SYMBOLIC)

    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    add_library(stipple_${name} STATIC ${sources})
    target_include_directories(stipple_${name} PUBLIC ${view} ${PROJECT_SOURCE_DIR}/include)
    list(TRANSFORM layer_USES PREPEND stipple_)
    target_link_libraries(stipple_${name} PUBLIC ${layer_USES} ${layer_LIBRARIES})
endfunction()

# stipple_public_library(NAME LAYER) makes stipple::NAME, which links LAYER but shows only include/.
function(stipple_public_library name layer)
    add_library(stipple_public_${name} INTERFACE)
    add_library(stipple::${name} ALIAS stipple_public_${name})
    target_compile_features(stipple_public_${name} INTERFACE cxx_std_20)
    target_include_directories(stipple_public_${name} INTERFACE ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(stipple_public_${name} INTERFACE $<LINK_ONLY:stipple_${layer}>)
endfunction()
