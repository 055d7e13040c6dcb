# Confines every search for a library to what packaging/cross/libraries has made for ${stipple_target}.
cmake_path(SET stipple_prefix NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../build-platforms/${stipple_target}/usr)
set(CMAKE_FIND_ROOT_PATH ${stipple_prefix})
set(CMAKE_PREFIX_PATH ${stipple_prefix})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_LIBDIR} ${stipple_prefix}/lib/pkgconfig)
set(PKG_CONFIG_ARGN --static)
set(CMAKE_FIND_PACKAGE_PREFER_CONFIG ON)

# FindVulkan asks for a loader to link, and Stipple opens the user's at run time.
set(Vulkan_LIBRARY "${stipple_prefix}/lib/libz.a" CACHE FILEPATH "")
