/* Draws a scene from its first view: first_picture SOURCE PICTURE */

#include <stdio.h>
#include <stipple.h>

int main(int argc, char** argv) {
    StippleDevice device;
    StippleScene scene;
    StippleAsset asset;
    StippleEntity entity;
    StippleView view;
    StippleCamera camera = {.size = sizeof camera};
    if (argc != 3)
        return 2;

    if (stipple_device_open(NULL, &device) || stipple_scene_create(device, NULL, &scene) ||
        stipple_asset_load(scene, argv[1], NULL, NULL, &asset) ||
        stipple_entity_add(scene, asset, NULL, &entity) ||
        stipple_scene_first_camera(scene, 640, 360, NULL, &camera) ||
        stipple_view_create(scene, NULL, &view) || stipple_view_settle(view, &camera, NULL, NULL) ||
        stipple_view_save_image(view, 0, argv[2])) {
        fprintf(stderr, "%s\n", stipple_last_error());
        return 1;
    }

    stipple_view_release(view);
    stipple_asset_release(asset);
    stipple_scene_release(scene);
    stipple_device_release(device);
    return 0;
}
