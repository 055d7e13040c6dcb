#include "support/made_scenes.hpp"

#include "core/math.hpp"

#include <random>

namespace stipple::test {
namespace {

class Builder {
public:
    explicit Builder(float spacing) : spacing_(spacing) {}

    /// Covers a rectangle with discs, and lines it with needles along `second`. It is seen from the side to
    /// which the cross product of its edges points, and has larger splats behind.
    void face(const glm::vec3& corner, const glm::vec3& first, const glm::vec3& second, float shade = 0) {
        const glm::vec3 normal = glm::normalize(glm::cross(first, second));
        const glm::quat turn =
            glm::quat_cast(glm::mat3(glm::normalize(first), glm::normalize(second), normal));
        const auto count = static_cast<int>(glm::length(first) * glm::length(second) / (spacing_ * spacing_));
        for (int i = 0; i < count; ++i) {
            const glm::vec3 point = corner + uniform() * first + uniform() * second;
            if (i % 8 == 0)
                add(point - 3 * spacing_ * normal, {2, 2, 0.1}, turn, shade);
            else
                add(point, i % 3 == 0 ? glm::vec3(0.15, 1.5, 0.1) : glm::vec3(0.8, 0.8, 0.05), turn, shade);
        }
    }

    /// It is seen from outside, and has no bottom.
    void box(const glm::vec3& low, const glm::vec3& size) {
        const glm::vec3 x(size.x, 0, 0), y(0, size.y, 0), z(0, 0, size.z);
        face(low + z, x, y, 0.6F);
        face(low, x, z);
        face(low + x, y, z);
        face(low + x + y, -x, z);
        face(low + y, -y, z);
    }

    void foliage(const glm::vec3& centre, float radius, int leaves) {
        for (int i = 0; i < leaves; ++i)
            add(centre + radius * (2.0F * glm::vec3{uniform(), uniform(), uniform()} - 1.0F), {0.7, 0.5, 0.1},
                glm::normalize(glm::quat{uniform(), uniform() - 0.5F, uniform() - 0.5F, uniform() - 0.5F}),
                -0.5F);
    }

    Splats splats;

private:
    float uniform() { return static_cast<float>(random_() % 65536) / 65536; }

    void add(const glm::vec3& position, const glm::vec3& scales, const glm::quat& turn, float shade) {
        splats.items.push_back({toArray(position),
                                toArray(glm::log(spacing_ * scales)),
                                toWxyz(turn),
                                {shade + 0.3F * uniform(), shade, shade},
                                0.9F});
    }

    float spacing_;
    std::minstd_rand random_;
};

} // namespace

Splats madeRoom() {
    Builder room(0.06F);
    const glm::vec3 low(-3, -2, 0), x(6, 0, 0), y(0, 4, 0), z(0, 0, 2.6);
    room.face(low, x, y);
    room.face(low + z, y, x);
    room.face(low + x, -x, z);
    room.face(low + x + y, -y, z);
    room.face(low + y, x, z);
    room.face(low, y, z);
    room.box({0.5, -0.5, 0}, {1.6, 0.9, 0.75});
    room.box({-3, 1.4, 0}, {2.5, 0.6, 1});
    room.box({2.4, -2, 0}, {0.6, 3, 0.9});
    room.foliage({2.5, 1.5, 0.5}, 0.4F, 1500);
    return room.splats;
}

Splats madeSite() {
    Builder site(0.25F);
    site.face({-30, -20, 0}, {60, 0, 0}, {0, 40, 0});
    for (const glm::vec3& corner :
         {glm::vec3(-26, -16, 0), glm::vec3(14, 8, 0), glm::vec3(-20, 9, 0), glm::vec3(18, -17, 0)}) {
        site.box(corner, {8, 7, 5});
        site.box(corner + glm::vec3(10, 1, 0), {0.5, 0.5, 4});
        site.foliage(corner + glm::vec3(10, 1, 5), 1.5F, 1500);
    }
    return site.splats;
}

Splats madeStatue() {
    Builder statue(0.015F);
    statue.face({-0.8, -0.8, 0}, {1.6, 0, 0}, {0, 1.6, 0});
    statue.box({-0.15, -0.15, 0}, {0.3, 0.3, 1});
    for (Splat& splat : statue.splats.items)
        if (splat.position[0] > 0.14F && splat.position[2] > 0.05F)
            splat.dc.fill(std::sin(40 * splat.position[2]) > 0 ? 1.7F : -1.7F);
    return statue.splats;
}

} // namespace stipple::test
