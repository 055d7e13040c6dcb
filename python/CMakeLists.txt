find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

Python_add_library(stipple_python MODULE WITH_SOABI binding/columns.cpp binding/cuda.cpp binding/module.cpp
                   binding/stage.cpp)
target_link_libraries(stipple_python PRIVATE stipple::render pybind11::headers ${CMAKE_DL_LIBS})
target_compile_definitions(stipple_python PRIVATE STIPPLE_VERSION="${PROJECT_VERSION}")

set(package ${CMAKE_CURRENT_BINARY_DIR}/stipple)
set_target_properties(stipple_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
    install(TARGETS stipple_python DESTINATION stipple)
    install(TARGETS stipple_cli DESTINATION stipple/bin)
    return()
endif()

# With these links the build folder serves as a PYTHONPATH.
file(MAKE_DIRECTORY ${package})
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/stipple CONFIGURE_DEPENDS stipple/*.py)
foreach(module ${modules} _native.pyi dask)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/stipple/${module} ${package}/${module} SYMBOLIC)
endforeach()

if(STIPPLE_BUILD_TESTS)
    # It only passes arguments on, and optimising that takes long.
    set_source_files_properties(binding/module.cpp PROPERTIES COMPILE_OPTIONS -O0)

    add_test(NAME python COMMAND Python::Interpreter -m pytest ${CMAKE_CURRENT_SOURCE_DIR}/tests)
    set(environment PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}
                    STIPPLE_SIMULATION_FOLDER=${PROJECT_BINARY_DIR}/tests/simulated_gpu)
    # The pattern catches what the validation layer says after the last test, as the device is destroyed.
    set_tests_properties(python PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600 COST 100
                                           FAIL_REGULAR_EXPRESSION "Validation (Error|Warning|Performance)")
endif()
