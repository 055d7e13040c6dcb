// Draws any capture, upright and framed.

#include <stipple/view.hpp>

#include <iostream>

int main(int argc, char** argv) try {
    if (argc != 3) {
        std::cerr << "usage: first_picture SOURCE OUTPUT.png\n";
        return 2;
    }
    stipple::Scene scene{stipple::Device()};
    scene.addSource(argv[1]);

    stipple::View view(scene);
    view.settle(scene.orbit().front());
    stipple::writePng(view.image(), argv[2]);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
