#include "formats/splat_streams.hpp"
#include "load/open_chunks.hpp"
#include "render/gpu_test.hpp"
#include "render/placement.hpp"
#include "render/resident_asset.hpp"

namespace stipple::test {
namespace {

ViewRay viewRayAt(const Transform& entity, const Vec3& eye, const Vec3& target) {
    Ledger ledger(UINT64_MAX);
    Pool pool(testGpu(), ledger);
    Splats splats;
    splats.items = {ball({0, 0, 0}, 0.1F, 1)};
    const ResidentAsset asset(*openChunks(readerOver(splats), "splats").prepare({}), testGpu(), pool, Job());
    Camera camera = cameraAt(eye);
    camera.lookAt(eye, target, {0, -1, 0});
    return Placement(asset, {entity}).viewRayOf(camera);
}

TEST(Placement, AViewRayIsInTheAssetsFrameHoweverTheEntityLies) {
    const Quaternion turn = Quaternion::fromEulerDegrees({20, 110, -35});
    for (const Transform& entity : {Transform{}, Transform::compose({4e6, -30, 7e6}, turn),
                                    Transform::compose({1, 2, 3}, turn, {-5, 0.2, 2})}) {
        const ViewRay ray = viewRayAt(entity, entity.apply(Vec3{3, 0, -4}), entity.translation);
        EXPECT_LT(glm::distance(ray.eye, {3, 0, -4}), 1e-4F);
        EXPECT_LT(glm::distance(ray.forward, {-0.6F, 0, 0.8F}), 1e-4F);
    }
}

TEST(Placement, AFlattenedEntityHasAFiniteViewRay) {
    const ViewRay ray = viewRayAt(Transform::compose({}, {}, {1, 0, 1}), {3, 0, -4}, {});
    EXPECT_TRUE(std::isfinite(glm::length(ray.eye) + glm::length(ray.forward)));
}

} // namespace
} // namespace stipple::test
