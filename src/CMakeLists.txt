stipple_layer(core LIBRARIES fmt::fmt TBB::tbb Threads::Threads HEADERS glm::glm)
stipple_layer(io USES core
              LIBRARIES CURL::libcurl PkgConfig::stipple_libdeflate PkgConfig::stipple_libzip
                        PkgConfig::stipple_libzstd ZLIB::ZLIB ${CMAKE_DL_LIBS})
if(MINGW)
    # io/windows/mingw_mends.cpp says why.
    target_link_options(stipple_io INTERFACE LINKER:--wrap=_wopendir,--undefined=__wrap__wopendir)
    if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12.3)
        target_link_options(stipple_io INTERFACE LINKER:--wrap=_ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_)
    endif()
endif()
stipple_layer(formats USES io
              LIBRARIES PkgConfig::stipple_libhwy PkgConfig::stipple_liblz4 PkgConfig::stipple_libturbojpeg
                        PkgConfig::stipple_libwebp PkgConfig::stipple_nettle PNG::PNG
                        meshoptimizer::meshoptimizer
              HEADERS FastFloat::fast_float nlohmann_json::nlohmann_json)
if(stipple_libtiff-4_FOUND)
    target_link_libraries(stipple_formats PRIVATE PkgConfig::stipple_libtiff-4)
    set_source_files_properties(formats/image/tiff.cpp PROPERTIES COMPILE_DEFINITIONS STIPPLE_HAS_TIFF)
endif()
if(stipple_proj_FOUND)
    set_source_files_properties(formats/geo/proj.cpp PROPERTIES COMPILE_OPTIONS -idirafter${stipple_proj_INCLUDEDIR}
                                COMPILE_DEFINITIONS STIPPLE_PROJ_LIBRARY="${stipple_proj_file}")
endif()
stipple_layer(cook USES formats)
stipple_layer(select USES core)
stipple_layer(load USES cook select)
stipple_public_library(assets load)

stipple_layer(stream USES load)
# The Vulkan loader is opened at run time, so that the commands which draw nothing work without it.
stipple_layer(gpu USES io HEADERS Vulkan::Headers)
stipple_layer(render USES gpu stream)
stipple_shaders(stipple_render ${CMAKE_CURRENT_SOURCE_DIR}/render/passes)
stipple_layer(scene USES render)
stipple_layer(publish USES scene)
stipple_web_viewer(stipple_publish ${CMAKE_CURRENT_SOURCE_DIR}/publish/web_viewer.cpp)
stipple_public_library(render publish)
target_link_libraries(stipple_public_render INTERFACE $<BUILD_INTERFACE:Vulkan::Headers>)
