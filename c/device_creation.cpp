// Adds what Stipple needs to a device that an engine is about to create.

#include "boundary.hpp"

#include <string_view>

namespace {

/// Turns features on within an engine's chain, and leaves the chain as it was when it goes.
class FeatureChain {
public:
    explicit FeatureChain(const void* first) : first_(first) {}
    FeatureChain(const FeatureChain&) = delete;
    FeatureChain& operator=(const FeatureChain&) = delete;

    ~FeatureChain() {
        for (VkBool32* feature : turnedOn_)
            *feature = VK_FALSE;
    }

    const void* first() const { return first_; }

    /// Returns false if the chain has no structure of that type.
    template <typename Features>
    bool turnOn(VkStructureType type, VkBool32 Features::* member) {
        for (const auto* link = static_cast<const VkBaseInStructure*>(first_); link; link = link->pNext) {
            if (link->sType != type)
                continue;
            VkBool32& feature = const_cast<Features*>(reinterpret_cast<const Features*>(link))->*member;
            if (!feature)
                *turnedOn_.emplace_back(&feature) = VK_TRUE;
            return true;
        }
        return false;
    }

    template <typename Features>
    void add(VkStructureType type, VkBool32 Features::* member) {
        if (turnOn(type, member))
            return;
        const auto features = std::make_shared<Features>(Features{type, const_cast<void*>(first_)});
        (*features).*member = VK_TRUE;
        first_ = added_.emplace_back(features).get();
    }

private:
    const void* first_;
    std::vector<VkBool32*> turnedOn_;
    std::vector<std::shared_ptr<void>> added_;
};

/// Vulkan forbids chaining a feature's own structure with that of the core version that absorbed it.
void turnOnFeatures(FeatureChain& chain, bool isOf12) {
    using Vulkan13 = VkPhysicalDeviceVulkan13Features;
    constexpr VkStructureType kVulkan13 = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES;
    if (!chain.turnOn(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                      &VkPhysicalDeviceVulkan12Features::bufferDeviceAddress))
        chain.add(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES,
                  &VkPhysicalDeviceBufferDeviceAddressFeatures::bufferDeviceAddress);
    if (!chain.turnOn(kVulkan13, &Vulkan13::dynamicRendering))
        chain.add(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DYNAMIC_RENDERING_FEATURES,
                  &VkPhysicalDeviceDynamicRenderingFeatures::dynamicRendering);
    if (!chain.turnOn(kVulkan13, &Vulkan13::synchronization2))
        chain.add(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SYNCHRONIZATION_2_FEATURES,
                  &VkPhysicalDeviceSynchronization2Features::synchronization2);
    if (!chain.turnOn(kVulkan13, &Vulkan13::computeFullSubgroups))
        chain.add(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
                  &VkPhysicalDeviceSubgroupSizeControlFeatures::computeFullSubgroups);
    if (!isOf12)
        return;
    if (!chain.turnOn(kVulkan13, &Vulkan13::subgroupSizeControl))
        chain.add(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
                  &VkPhysicalDeviceSubgroupSizeControlFeatures::subgroupSizeControl);
    chain.add(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTENDED_DYNAMIC_STATE_FEATURES_EXT,
              &VkPhysicalDeviceExtendedDynamicStateFeaturesEXT::extendedDynamicState);
}

} // namespace

VkResult stipple_vulkan_create_device(PFN_vkCreateDevice create, uint32_t version, VkPhysicalDevice physical,
                                      const VkDeviceCreateInfo* info, const VkAllocationCallbacks* allocator,
                                      VkDevice* device) {
    using namespace stipple::c;
    VkResult result = VK_ERROR_INITIALIZATION_FAILED;
    guarded([&] {
        VkDeviceCreateInfo extended = *required(info, "info");
        if (version < VK_API_VERSION_1_2)
            refuse("Stipple needs Vulkan 1.2 or later");
        const bool isOf12 = version < VK_API_VERSION_1_3;
        std::vector<const char*> extensions(info->ppEnabledExtensionNames,
                                            info->ppEnabledExtensionNames + info->enabledExtensionCount);
        for (const std::string_view name : stipple::kVulkan12Extensions)
            if (isOf12 && std::ranges::count(extensions, name) == 0)
                extensions.push_back(name.data());
        FeatureChain chain(info->pNext);
        turnOnFeatures(chain, isOf12);
        extended.pNext = chain.first();
        extended.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
        extended.ppEnabledExtensionNames = extensions.data();
        result = required(create, "create")(physical, &extended, allocator, device);
        if (result != VK_SUCCESS)
            refuse("the device could not be created with what Stipple needs: VkResult " +
                   std::to_string(result));
    });
    return result;
}
