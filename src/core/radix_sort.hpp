#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

namespace stipple::inline core {

/// Packs an entry for sortByKey. `value` must fit 32 bits.
inline std::uint64_t keyed(std::uint32_t key, std::size_t value) {
    return std::uint64_t{key} << 32 | value;
}

inline std::uint32_t valueOf(std::uint64_t entry) {
    return static_cast<std::uint32_t>(entry);
}

/// Sorts entries whose keys fit `keyBits`, keeping the order of equal ones. `spare` is working space.
inline void sortByKey(std::vector<std::uint64_t>& entries, std::vector<std::uint64_t>& spare, int keyBits) {
    spare.resize(entries.size());
    for (int shift = 32; shift < 32 + keyBits; shift += 8) {
        std::array<std::uint32_t, 256> starts{};
        for (const std::uint64_t entry : entries)
            ++starts[entry >> shift & 255];
        std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
        for (const std::uint64_t entry : entries)
            spare[starts[entry >> shift & 255]++] = entry;
        entries.swap(spare);
    }
}

} // namespace stipple::inline core
