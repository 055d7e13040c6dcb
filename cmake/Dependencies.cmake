# What the libraries link. The installed package looks for these again.
set(stipple_linked_packages CURL fmt PNG TBB ZLIB)
set(stipple_linked_modules libdeflate libhwy liblz4 libturbojpeg libwebp libzip libzstd nettle)

foreach(package ${stipple_linked_packages})
    find_package(${package} REQUIRED)
endforeach()
if(CURL_VERSION_STRING VERSION_LESS 7.88)
    message(FATAL_ERROR "Stipple needs libcurl 7.88 or later, and found ${CURL_VERSION_STRING}")
endif()

find_package(PkgConfig REQUIRED)
foreach(module ${stipple_linked_modules})
    pkg_check_modules(stipple_${module} REQUIRED IMPORTED_TARGET ${module})
endforeach()

# TIFF is the one format that a build may lack, so that the demo needs fewer packages.
pkg_check_modules(stipple_libtiff-4 IMPORTED_TARGET libtiff-4>=4.5)
if(stipple_libtiff-4_FOUND)
    list(APPEND stipple_linked_modules libtiff-4)
endif()

# What only their build needs.
find_package(FastFloat REQUIRED)
find_package(glm REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Vulkan REQUIRED COMPONENTS glslc)
