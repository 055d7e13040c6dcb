# What the libraries link. The installed package looks for these again.
set(stipple_linked_packages CURL fmt meshoptimizer PNG TBB Threads ZLIB)
set(stipple_linked_modules libdeflate libhwy liblz4 libturbojpeg libwebp libzip libzstd nettle)

foreach(package ${stipple_linked_packages})
    find_package(${package} REQUIRED)
endforeach()
# libcurl's own CMake package and CMake's search for it name the version differently.
if(CURL_VERSION)
    set(CURL_VERSION_STRING ${CURL_VERSION})
endif()
if(CURL_VERSION_STRING VERSION_LESS 7.88)
    message(FATAL_ERROR "Stipple needs libcurl 7.88 or later, and found ${CURL_VERSION_STRING}")
endif()

find_package(PkgConfig REQUIRED)
foreach(module ${stipple_linked_modules})
    pkg_check_modules(stipple_${module} REQUIRED IMPORTED_TARGET ${module})
endforeach()

# A build may lack TIFF and coordinate systems, so that the demo needs fewer packages.
pkg_check_modules(stipple_libtiff-4 IMPORTED_TARGET libtiff-4>=4.5)
if(stipple_libtiff-4_FOUND)
    list(APPEND stipple_linked_modules libtiff-4)
endif()

# PROJ is opened at run time, by the name that all releases with its interface share.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    pkg_check_modules(stipple_proj proj>=8)
endif()
set(STIPPLE_PROJ_LIBRARY "" CACHE STRING "The name to open PROJ by, in place of the path that the build finds")
if(STIPPLE_PROJ_LIBRARY)
    set(stipple_proj_file ${STIPPLE_PROJ_LIBRARY})
elseif(stipple_proj_FOUND)
    file(REAL_PATH ${stipple_proj_LIBDIR}/libproj.so stipple_proj_file)
    string(REGEX REPLACE "(\\.so\\.[0-9]+)[.0-9]*$" "\\1" stipple_proj_file ${stipple_proj_file})
endif()

# What only their build needs.
find_package(FastFloat REQUIRED)
find_package(glm REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Vulkan REQUIRED COMPONENTS glslc)
