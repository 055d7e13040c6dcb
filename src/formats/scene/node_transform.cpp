#include "formats/scene/node_transform.hpp"

namespace stipple::inline formats {

Transform parseNodeTransform(const Json& node) {
    Vec3 translation{};
    if (const auto json = node.find("translation"))
        translation = json->numbers<3>();
    Quaternion rotation;
    if (const auto json = node.find("rotation")) {
        if (json->size() != 4)
            json->refuse("must be a quaternion, [x, y, z, w]");
        const auto [x, y, z, w] = json->numbers<4>();
        if (x * x + y * y + z * z + w * w == 0)
            json->refuse("is all zeros, which is no rotation; [0, 0, 0, 1] leaves things unturned");
        rotation = {w, x, y, z};
    }
    Vec3 scale{1, 1, 1};
    if (const auto json = node.find("scale"))
        scale = json->isNumber() ? Vec3{json->number(), json->number(), json->number()} : json->numbers<3>();
    return Transform::compose(translation, rotation, scale);
}

} // namespace stipple::inline formats
