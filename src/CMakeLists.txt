stipple_layer(core LIBRARIES fmt::fmt glm::glm TBB::tbb)
stipple_layer(io USES core LIBRARIES PkgConfig::zip PkgConfig::deflate PkgConfig::zstd ZLIB::ZLIB)
stipple_layer(formats USES io LIBRARIES FastFloat::fast_float nlohmann_json::nlohmann_json PNG::PNG
                                        PkgConfig::highway PkgConfig::webp ${TINYGLTF_LIBRARY})
stipple_layer(cook USES formats)
stipple_public_library(assets cook)
