foreach(example first_picture several_entities)
    add_executable(${example} ${example}.cpp)
    target_link_libraries(${example} PRIVATE stipple::render)
endforeach()
