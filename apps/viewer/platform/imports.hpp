#pragma once

#include "viewer/platform/screen.hpp"

#include <list>

namespace stipple::viewer {

/// Holds the memory that pictures were drawn into, as the screen's device sees it.
class Imports {
public:
    explicit Imports(const Screen& screen) : screen_(screen) {}

    /// Returns a buffer that the commands may copy from. It lasts as long as `memory` is held.
    vk::Buffer acquire(const vk::raii::CommandBuffer& commands,
                       const std::shared_ptr<const SharedMemory>& memory);

private:
    struct Import {
        std::weak_ptr<const SharedMemory> source;
        vk::raii::DeviceMemory memory;
        vk::raii::Buffer buffer;
    };

    Import import(const std::shared_ptr<const SharedMemory>& memory) const;

    const Screen& screen_;
    std::list<Import> imports_;
};

} // namespace stipple::viewer
