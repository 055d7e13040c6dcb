find_package(GTest REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
include(GoogleTest)

# Test code is compiled far more often than it is hot, except for the helpers and the oracle.
add_compile_options($<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O0>)
set_source_files_properties(render/oracle.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)

stipple_sources(support_sources support)
add_library(test_support STATIC ${support_sources})
target_compile_options(test_support PRIVATE ${stipple_light_optimisation})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PRIVATE STIPPLE_SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared"
                                                STIPPLE_PROGRAM="$<TARGET_FILE:stipple_cli>"
                                                STIPPLE_NGINX="${PROJECT_BINARY_DIR}/nginx/usr/sbin/nginx")
target_link_libraries(test_support PRIVATE PkgConfig::httplib PkgConfig::stipple_liblz4
                                           PkgConfig::stipple_libturbojpeg PkgConfig::stipple_nettle PNG::PNG)
# The header of a newer cpp-httplib calls OpenSSL itself.
target_link_libraries(test_support PRIVATE ${httplib_STATIC_LIBRARIES})
target_link_libraries(test_support PUBLIC stipple_io GTest::gmock GTest::gtest)

find_package(rapidcheck QUIET)
if(rapidcheck_FOUND)
    target_link_libraries(test_support PUBLIC rapidcheck)
elseif(WIN32)
    message(STATUS "Leaving out the tests that need RapidCheck")
    set(left_out core/range_allocator_test.cpp select/residency_test.cpp stream/cut_test.cpp)
else()
    message(FATAL_ERROR "The tests need RapidCheck")
endif()

if(WIN32)
    # Only tests in `posix` folders use it.
    add_library(simulated_gpu INTERFACE)
else()
    add_subdirectory(simulated_gpu)
endif()

# Debian 13 leaves the processor out of the name.
find_file(lavapipe NAMES lvp_icd.${CMAKE_SYSTEM_PROCESSOR}.json lvp_icd.json PATHS /usr/share/vulkan/icd.d NO_CACHE)

# stipple_tests(FOLDER LIBRARY...) builds tests/FOLDER as FOLDER_tests.
function(stipple_tests folder)
    stipple_sources(sources ${folder})
    list(REMOVE_ITEM sources "" ${left_out})
    if(NOT sources)
        return()
    endif()
    add_executable(${folder}_tests ${sources})
    stipple_program(${folder}_tests)
    target_link_libraries(${folder}_tests PRIVATE test_support GTest::gtest_main ${ARGN})
    stipple_precompile(${folder}_tests tests <gmock/gmock.h>)
    gtest_discover_tests(${folder}_tests TEST_PREFIX ${folder}. DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                         PROPERTIES TIMEOUT 300 ENVIRONMENT RC_PARAMS=seed=1)
    if(folder MATCHES "^(cli|docs|viewer)$")
        add_dependencies(${folder}_tests stipple_cli)
    endif()
endfunction()

stipple_tests(core stipple_core)
stipple_tests(io stipple_io)
stipple_tests(formats stipple_load)
stipple_tests(cook stipple_load)
target_sources(cook_tests PRIVATE render/oracle.cpp)
set_source_files_properties(cook/stored_files_test.cpp scene/trees_test.cpp
    PROPERTIES COMPILE_DEFINITIONS STIPPLE_STORED_DIR="${CMAKE_CURRENT_SOURCE_DIR}/cook/stored")
stipple_tests(cli stipple_load simulated_gpu)
stipple_tests(select stipple_select)
stipple_tests(load stipple_load)
stipple_tests(stream stipple_stream)
stipple_tests(c stipple_load stipple::c Vulkan::Headers)
set_source_files_properties(c/posix/exports_test.cpp PROPERTIES COMPILE_DEFINITIONS STIPPLE_C_LIBRARY="$<TARGET_FILE:stipple_c>")
stipple_tests(fuzz fuzz_samples fuzz_targets)

pkg_check_modules(xtest IMPORTED_TARGET x11 xtst)
if(TARGET stipple_viewer AND xtest_FOUND)
    stipple_tests(viewer stipple_viewer_model stipple_load simulated_gpu PkgConfig::xtest)
    stipple_tests(docs stipple_load)
    add_dependencies(docs_tests embedding stipple_c)
    find_program(XVFB Xvfb)
    foreach(target viewer_tests docs_tests)
        target_compile_definitions(${target} PRIVATE STIPPLE_XVFB="${XVFB}" STIPPLE_LAVAPIPE="${lavapipe}")
    endforeach()
    target_compile_definitions(viewer_tests PRIVATE STIPPLE_PROGRAM="$<TARGET_FILE:stipple_cli>")
    target_compile_definitions(docs_tests PRIVATE STIPPLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                  STIPPLE_BINARY_DIR="${PROJECT_BINARY_DIR}")
else()
    message(STATUS "Leaving out the tests of the viewer and the manual, which need the viewer and XTest")
endif()

# The GPU tests run as one process for each driver, which compiles each shader once.
stipple_sources(gpu_sources render scene)
add_executable(gpu_tests ${gpu_sources})
target_link_libraries(gpu_tests PRIVATE test_support GTest::gtest_main stipple_scene stipple::c example_engine
                                        simulated_gpu)
set_source_files_properties(scene/posix/device_test.cpp cli/posix/simulated_gpu_test.cpp
                            PROPERTIES COMPILE_DEFINITIONS STIPPLE_LAVAPIPE="${lavapipe}")
stipple_program(gpu_tests)
stipple_precompile(gpu_tests tests)
add_dependencies(gpu_tests embedding)

# The soak once more, with the code that loads and streams under ThreadSanitizer. .ci/run builds and runs it.
set(src ${PROJECT_SOURCE_DIR}/src)
# A folder is one object of its library, so it is replaced whole or not at all.
set(threaded core io io/posix load render scene select stream)
list(TRANSFORM threaded REPLACE .+ ${src}/\\0/*.cpp)
file(GLOB threaded CONFIGURE_DEPENDS ${threaded})
add_executable(thread_tests EXCLUDE_FROM_ALL ${threaded} scene/ceiling_test.cpp scene/scene_fixture.cpp
                            scene/streaming_fixture.cpp render/gpu_test.cpp render/oracle.cpp)
target_include_directories(thread_tests PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_compile_options(thread_tests PRIVATE -fsanitize=thread -g1)
# Without optimisation, GCC cannot compile a prefetch here.
target_compile_definitions(thread_tests PRIVATE HWY_DISABLE_CACHE_CONTROL)
target_link_options(thread_tests PRIVATE -fsanitize=thread)
target_link_libraries(thread_tests PRIVATE test_support GTest::gtest_main stipple_scene)
stipple_precompile(thread_tests threads)
set_target_properties(thread_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

configure_file(drivers.cmake.in drivers.cmake @ONLY)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/drivers.cmake)
