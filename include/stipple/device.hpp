#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace stipple {

namespace gpu {
class Device;
}

struct HostDevice;

struct DeviceOptions {
    /// Part of a device's name in any letter case, or its place in listDevices(). Empty takes the fastest
    /// kind there is: a discrete GPU, then an integrated one, then a software driver.
    std::string name;

    /// If set, Vulkan's validation layer is loaded and its warnings and errors come here. Slow.
    std::function<void(const std::string&)> onValidationMessage;
};

/// The names of the Vulkan devices that can draw splats.
std::vector<std::string> listDevices();

/// A Vulkan device. Copies share it, and it lives as long as anything made from it.
class Device {
public:
    /// Throws ErrorKind::device, saying what to install, if there is no usable driver.
    explicit Device(const DeviceOptions& options = {});

    /// Adopts the application's own. See <stipple/host_device.hpp>.
    static Device adopt(const HostDevice& host);

    const std::string& name() const;

private:
    friend class Scene;

    struct Adopted {};

    Device(Adopted, const HostDevice& host);

    std::shared_ptr<gpu::Device> gpu_;
};

} // namespace stipple
