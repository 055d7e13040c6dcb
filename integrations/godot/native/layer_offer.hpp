#pragma once

#include "system.hpp"

#include <utility>
#include <vector>

namespace stipple::godot {

/// While this lives, every Vulkan instance that the process creates has this library as its first layer. It
/// leaves the environment as it found it, so the programs that Godot starts later are not touched.
class LayerOffer {
public:
    LayerOffer();
    LayerOffer(const LayerOffer&) = delete;
    LayerOffer& operator=(const LayerOffer&) = delete;
    ~LayerOffer();

private:
    void prepend(const char* name, const SystemText& item);

    std::filesystem::path folder_;
    std::vector<std::pair<const char*, std::optional<SystemText>>> former_;
};

} // namespace stipple::godot
