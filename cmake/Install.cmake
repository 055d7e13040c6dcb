include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_property(libraries GLOBAL PROPERTY STIPPLE_LIBRARIES)
install(TARGETS ${libraries} EXPORT stipple-targets ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/stipple
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/stipple TYPE INCLUDE)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
if(TARGET stipple_cli)
    install(TARGETS stipple_cli)
endif()

# A program written for one release builds with every later one.
set(config ${PROJECT_BINARY_DIR}/package/stipple-config)
configure_file(cmake/stipple-config.cmake.in ${config}.cmake @ONLY)
write_basic_package_version_file(${config}-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${config}.cmake ${config}-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/stipple)
install(EXPORT stipple-targets NAMESPACE stipple:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/stipple)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_CONTACT "The Stipple authors")
    set(CPACK_PACKAGE_DESCRIPTION "A command line, a viewer and a C++ library for scenes of any size.")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

    # These are opened at run time, so no scan of the program finds them.
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "libvulkan1, mesa-vulkan-drivers | vulkan-icd")
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, ffmpeg, fonts-dejavu-core, libglfw3, libopenxr-loader1, proj-bin")

    # For find_package(stipple).
    string(JOIN ", " CPACK_DEBIAN_PACKAGE_SUGGESTS libcurl4-openssl-dev libdeflate-dev libfmt-dev libhwy-dev
           liblz4-dev libpng-dev libtbb-dev libtiff-dev libturbojpeg0-dev libwebp-dev libzip-dev libzstd-dev
           libmeshoptimizer-dev nettle-dev pkg-config zlib1g-dev)
    include(CPack)
endif()
