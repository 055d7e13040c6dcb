#pragma once

#include "scene/streaming_fixture.hpp"
#include "support/mesh_files.hpp"

namespace stipple::test {

using Color = std::array<int, 4>;

inline Color colorAt(const Image& image, int x, int y) {
    const std::uint8_t* const pixel = &image.rgba[std::size_t{4} * (y * image.width + x)];
    return {pixel[0], pixel[1], pixel[2], pixel[3]};
}

inline Model::Primitive unlit(Model::Primitive primitive, const std::array<float, 4>& color) {
    primitive.material.baseColor = color;
    primitive.material.isUnlit = true;
    return primitive;
}

/// Looks along +z at the origin, so that a pixel's x and y go as the world's.
inline const Camera kFrontCamera = cameraAt({0, 0, -3}, 96, 64);

/// Turns a quad toward that camera, as it is after a `.glb` has been read, and upright.
inline Transform facingFront(const Vec3& position = {}) {
    return Transform::compose(position, Quaternion::fromEulerDegrees({0, 180, 0}));
}

/// For each pixel, the depth at which its ray meets the plane z = 0 of a frame.
std::vector<float> depthsOfPlane(const Transform& plane, const Camera& camera);

class MeshTest : public testing::Test {
protected:
    Entity addMesh(std::vector<Model::Primitive> primitives, const Transform& transform = {}) {
        return addModel(modelOf(std::move(primitives)), transform);
    }

    Entity addModel(const Model& model, const Transform& transform) {
        const Entity entity = scene.add({transform});
        scene.setMesh(entity, scene.loadMesh(saveModel(model, folder, "mesh.glb")));
        return entity;
    }

    void setLook(Entity entity, const MeshLook& look) {
        EntityOptions options = scene.options(entity);
        options.mesh = look;
        scene.setOptions(entity, options);
    }

    Image imageOf(const Eye& eye = kFrontCamera, const ViewOptions& options = {}) const {
        View view(scene, options);
        view.settle(eye);
        return view.image();
    }

    TempFolder folder;
    Reports reports;
    Scene scene{testDevice(), {.onError = reports.handler()}};
};

} // namespace stipple::test
