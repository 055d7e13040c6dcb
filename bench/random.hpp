#pragma once

#include <cstdint>

namespace stipple {

/// The generator is SplitMix64. The standard distributions differ between libraries, and are slower than the
/// disk.
class Random {
public:
    explicit Random(std::uint64_t seed = 0) : state_(seed) {}

    /// Returns a number from -1 to 1.
    float uniform() { return static_cast<float>(next() >> 40) / (1 << 23) - 1; }

    /// Returns a number from a bell-shaped distribution with a standard deviation of 1.
    float normal() {
        const std::uint64_t bits = next();
        const std::uint64_t sum = (bits & 0xfffff) + (bits >> 20 & 0xfffff) + (bits >> 40 & 0xfffff);
        return static_cast<float>(sum) / (1 << 19) - 3;
    }

private:
    std::uint64_t next() {
        std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
        return bits ^ bits >> 31;
    }

    std::uint64_t state_;
};

} // namespace stipple
