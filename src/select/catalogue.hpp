#pragma once

#include "core/math.hpp"

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

// A streamed asset is a list of parts, such as chunks or leaves. Each comes in steps, from the coarsest.

namespace stipple::inline select {

/// A bit for each step of a part.
using Steps = std::uint64_t;

constexpr Steps stepBit(int step) {
    return Steps{1} << step;
}

constexpr Steps stepsBefore(int step) {
    return step < 64 ? stepBit(step) - 1 : ~Steps{0};
}

/// -1 if there is none.
constexpr int finestOf(Steps steps) {
    return 63 - std::countl_zero(steps);
}

/// Some steps of one part.
struct Slice {
    std::uint32_t part = 0;
    Steps steps = 0;

    bool operator==(const Slice&) const = default;
};

/// What there is to be had of an asset, and what it takes of the pool.
class Catalogue {
public:
    /// In the asset's frame.
    struct Sphere {
        glm::vec3 centre{0};
        float radius = 0;
    };

    /// Whether a step adds to those before it. If not, it replaces them.
    explicit Catalogue(bool isCumulative) : isCumulative_(isCumulative) {}

    void addPart(const Sphere& sphere, std::span<const std::uint64_t> stepBytes) {
        spheres_.push_back(sphere);
        bytes_.insert(bytes_.end(), stepBytes.begin(), stepBytes.end());
        stepEnds_.push_back(bytes_.size());
        firstStepBytes_ += stepBytes.front();
    }

    bool isCumulative() const { return isCumulative_; }
    std::uint32_t size() const { return static_cast<std::uint32_t>(spheres_.size()); }
    const Sphere& sphere(std::uint32_t part) const { return spheres_[part]; }

    std::span<const std::uint64_t> stepBytes(std::uint32_t part) const {
        return {&bytes_[stepEnds_[part]], stepEnds_[part + 1] - stepEnds_[part]};
    }

    std::uint64_t bytesOf(Slice slice) const {
        std::uint64_t bytes = 0;
        for (; slice.steps != 0; slice.steps &= slice.steps - 1)
            bytes += bytes_[stepEnds_[slice.part] + std::countr_zero(slice.steps)];
        return bytes;
    }

    /// Of all parts.
    std::uint64_t firstStepBytes() const { return firstStepBytes_; }

private:
    bool isCumulative_;
    std::vector<Sphere> spheres_;
    std::vector<std::size_t> stepEnds_{0};
    std::vector<std::uint64_t> bytes_;
    std::uint64_t firstStepBytes_ = 0;
};

} // namespace stipple::inline select
