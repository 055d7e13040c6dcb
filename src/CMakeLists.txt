stipple_layer(core LIBRARIES fmt::fmt glm::glm TBB::tbb)
stipple_layer(io USES core LIBRARIES CURL::libcurl PkgConfig::zip PkgConfig::deflate PkgConfig::zstd ZLIB::ZLIB)
stipple_layer(formats USES io LIBRARIES FastFloat::fast_float nlohmann_json::nlohmann_json PNG::PNG
                                        PkgConfig::highway PkgConfig::lz4 PkgConfig::nettle
                                        PkgConfig::turbojpeg PkgConfig::webp ${TINYGLTF_LIBRARY})
stipple_layer(cook USES formats)
stipple_public_library(assets cook)

stipple_layer(select USES core)
stipple_layer(load USES cook select)
# The Vulkan loader is opened at run time, so that the commands which draw nothing work without it.
stipple_layer(gpu USES core LIBRARIES Vulkan::Headers ${CMAKE_DL_LIBS})
stipple_layer(render USES gpu load)
stipple_shaders(stipple_render ${CMAKE_CURRENT_SOURCE_DIR}/render/passes)
stipple_layer(scene USES render)
stipple_public_library(render scene)
target_link_libraries(stipple_public_render INTERFACE Vulkan::Headers)
