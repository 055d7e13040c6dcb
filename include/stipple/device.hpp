#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace stipple {

namespace gpu {
class Device;
}

struct HostDevice;

struct DeviceOptions {
    /// The device is chosen by part of its name, in any letter case, or by its index in listDevices(). An
    /// empty name takes the first of that list that can be opened.
    std::string name;

    /// If set, Vulkan's validation layer is loaded and its warnings and errors come here. The layer is slow.
    std::function<void(const std::string&)> onValidationMessage;

    /// This callback is told, while the device is opened, of each GPU that was passed over for a later one,
    /// and why.
    std::function<void(const std::string&)> onWarning;

    /// Keeps compiled shaders in the user's cache folder, for a quicker first frame in later runs.
    bool cachesShaders = false;
};

/// Returns the names of the Vulkan devices that can draw splats: discrete GPUs, then integrated ones, then
/// software drivers. An order that the environment sets, as DRI_PRIME does, is kept.
std::vector<std::string> listDevices();

/// A Vulkan device. Copies share it, and it lives as long as anything made from it.
class Device {
public:
    /// Throws ErrorKind::device, saying what each device lacks or what to install, if none can be used.
    explicit Device(const DeviceOptions& options = {});

    /// Adopts the application's own device. See <stipple/host_device.hpp>.
    static Device adopt(const HostDevice& host);

    const std::string& name() const;

    /// Whether a call has found that the GPU was reset or removed, or has stopped answering. All later work
    /// on this Device then fails, and what was made from it can only be destroyed.
    bool isLost() const;

    /// Returns the UUID of its GPU, as Vulkan and CUDA give it, if it can make SharedMemory.
    std::optional<std::array<std::uint8_t, 16>> sharingUuid() const;

private:
    friend class Scene;
    friend class SharedMemory;

    struct Adopted {};

    Device(Adopted, const HostDevice& host);

    std::shared_ptr<gpu::Device> gpu_;
};

} // namespace stipple
