foreach(example first_picture several_entities)
    add_executable(${example} ${example}.cpp)
    target_link_libraries(${example} PRIVATE stipple::render)
endforeach()

# A small engine that knows nothing of splats, and the program that adds them to it.
add_library(example_engine STATIC embedding/gpu.cpp embedding/boxes.cpp)
stipple_shaders(example_engine ${CMAKE_CURRENT_SOURCE_DIR}/embedding)
target_include_directories(example_engine PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(example_engine PUBLIC stipple::render glm::glm ${CMAKE_DL_LIBS})
add_executable(embedding embedding/main.cpp)
target_link_libraries(embedding PRIVATE example_engine)
