stipple_layer(core LIBRARIES fmt::fmt TBB::tbb HEADERS glm::glm)
stipple_layer(io USES core
              LIBRARIES CURL::libcurl PkgConfig::stipple_libdeflate PkgConfig::stipple_libzip
                        PkgConfig::stipple_libzstd ZLIB::ZLIB)
stipple_layer(formats USES io
              LIBRARIES PkgConfig::stipple_libhwy PkgConfig::stipple_liblz4 PkgConfig::stipple_libturbojpeg
                        PkgConfig::stipple_libwebp PkgConfig::stipple_nettle PNG::PNG
              HEADERS FastFloat::fast_float nlohmann_json::nlohmann_json)
stipple_layer(cook USES formats)
stipple_public_library(assets cook)

stipple_layer(select USES core)
stipple_layer(load USES cook select)
stipple_layer(stream USES load)
# The Vulkan loader is opened at run time, so that the commands which draw nothing work without it.
stipple_layer(gpu USES io LIBRARIES ${CMAKE_DL_LIBS} HEADERS Vulkan::Headers)
stipple_layer(render USES gpu stream)
stipple_shaders(stipple_render ${CMAKE_CURRENT_SOURCE_DIR}/render/passes)
stipple_layer(scene USES render)
stipple_public_library(render scene)
target_link_libraries(stipple_public_render INTERFACE $<BUILD_INTERFACE:Vulkan::Headers>)
