# Builds a library that comes with no CMake project: NAME, at VERSION, from the globs SOURCES and HEADERS in FOLDER.
cmake_minimum_required(VERSION 3.25)
project(${NAME} LANGUAGES C CXX)

list(TRANSFORM SOURCES PREPEND ${FOLDER}/)
list(TRANSFORM HEADERS PREPEND ${FOLDER}/)
file(GLOB sources ${SOURCES})
file(GLOB headers ${HEADERS})
add_library(library STATIC ${sources})
target_include_directories(library PRIVATE ${FOLDER})
string(REGEX REPLACE "^lib" "" file ${NAME})
set_target_properties(library PROPERTIES OUTPUT_NAME ${file} CXX_STANDARD 20)
install(TARGETS library)
install(FILES ${headers} TYPE INCLUDE)

file(WRITE ${PROJECT_BINARY_DIR}/${NAME}.pc "Name: ${NAME}\nDescription: ${NAME}\nVersion: ${VERSION}\n"
     "Cflags: -I${CMAKE_INSTALL_PREFIX}/include\nLibs: -L${CMAKE_INSTALL_PREFIX}/lib -l${file}\n")
install(FILES ${PROJECT_BINARY_DIR}/${NAME}.pc DESTINATION lib/pkgconfig)
