# The C API only passes arguments on.
add_compile_options(${stipple_light_optimisation})

stipple_sources(sources .)
add_library(stipple_c SHARED ${sources})
add_library(stipple::c ALIAS stipple_c)
target_include_directories(stipple_c PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_definitions(stipple_c PRIVATE STIPPLE_VERSION="${PROJECT_VERSION}")
target_link_libraries(stipple_c PRIVATE stipple::render)
set_target_properties(stipple_c PROPERTIES OUTPUT_NAME stipple EXPORT_NAME c DEFINE_SYMBOL STIPPLE_EXPORTS SOVERSION 1
                                           LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
if(WIN32)
    set_target_properties(stipple_c PROPERTIES PREFIX "" PDB_NAME stipple_c)
elseif(NOT APPLE)
    # oneTBB's threads outlive every call, so the library must stay once it is loaded.
    target_link_options(stipple_c PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                          LINKER:-z,nodelete,--no-undefined)
endif()

include(GNUInstallDirs)
file(RELATIVE_PATH stipple_pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(stipple.pc.in stipple.pc @ONLY)
if(STIPPLE_INSTALL)
    install(TARGETS stipple_c EXPORT stipple-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(FILES ${PROJECT_SOURCE_DIR}/include/stipple.h TYPE INCLUDE)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/stipple.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
elseif(SKBUILD)
    # packaging/linux has it repaired along with a wheel, and then moves it to the archive.
    install(TARGETS stipple_c LIBRARY DESTINATION stipple/bin NAMELINK_SKIP)
endif()
