# The portable packages link Debian's static Dear ImGui. conda-forge's links GLFW, SDL and OpenGL, without which
# no command would then start.
add_library(imgui::imgui INTERFACE IMPORTED)
target_include_directories(imgui::imgui INTERFACE /usr/include/imgui)
target_link_libraries(imgui::imgui INTERFACE /usr/lib/x86_64-linux-gnu/libimgui.a /usr/lib/x86_64-linux-gnu/libstb.a)
