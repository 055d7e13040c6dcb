// Godot enters the library here.

#include "layer_offer.hpp"
#include "methods.hpp"

namespace stipple::godot {
namespace {

constexpr const char* kClassName = "StippleNative";

/// Godot creates its Vulkan device between these two of its levels.
constexpr int kServersLevel = 1;
constexpr int kSceneLevel = 2;

struct Initialization {
    int leastLevel;
    void* user;
    void (*begin)(void* user, int level);
    void (*end)(void* user, int level);
};

std::optional<LayerOffer> offer;

void beginLevel(void* /*user*/, int level) {
    try {
        if (level == kServersLevel)
            offer.emplace();
        if (level == kSceneLevel) {
            offer.reset();
            addClass(kClassName, methods());
        }
    } catch (const std::exception& failure) {
        logError(failure.what());
    }
}

void endLevel(void* /*user*/, int level) {
    offer.reset();
    if (level == kSceneLevel)
        removeClass(kClassName);
}

} // namespace
} // namespace stipple::godot

STIPPLE_GODOT_EXPORT bool stippleInitialize(stipple::godot::FindFunction find, void* library,
                                            void* initialization) {
    using namespace stipple::godot;
    connect(find, library);
    *static_cast<Initialization*>(initialization) = {kServersLevel, nullptr, beginLevel, endLevel};
    return true;
}
