// Stands copies of one capture in a row, and walks along it under a budget. The budget cuts cooked assets
// only, so give it a .stipple.

#include <stipple/view.hpp>

#include <iostream>

using namespace stipple;

int main(int argc, char** argv) try {
    if (argc != 3) {
        std::cerr << "usage: several_entities SOURCE OUTPUT.png\n";
        return 2;
    }
    Scene scene{Device()};

    // A real application would go on drawing while this loads.
    const Entity first = scene.add();
    scene.attachAsync(first, argv[1]).get();
    Camera camera = scene.orbit({.width = 960, .height = 540}).front();
    const auto rightOfCamera = [pose = Transform{camera.rotation}](double distance) {
        return Transform{.translation = pose.apply(Vec3{distance, 0, 0})};
    };

    // The copies share the first one's memory. Each is half a stop darker than the last.
    const Asset asset = *scene.asset(first);
    const double width = asset.bounds().max[0] - asset.bounds().min[0];
    for (int copy = 1; copy < 4; ++copy)
        scene.add(asset, {.transform = rightOfCamera(copy * width),
                          .exposureOffsetEv = -0.5F * static_cast<float>(copy)});

    View view(scene, {.detail = {.budget = asset.splatCount() / 2}});
    for (int frame = 0; frame < 20; ++frame) {
        camera.position = rightOfCamera(width / 20).apply(camera.position);
        std::cout << view.draw(camera).profileLine() << '\n';
    }
    writePng(view.image(), argv[2]);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
