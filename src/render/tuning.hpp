#pragma once

#include "gpu/device.hpp"
#include "render/shared/frame.h"

#include <algorithm>
#include <cstdint>

namespace stipple::inline render {

/// Tuning shapes the frame's work for a device. It changes the picture by rounding alone, except that
/// minified splats blend a little differently where a list is cut into runs.
struct Tuning {
    /// Splats are listed and sorted by bin, and one workgroup blends a quarter of one.
    std::uint32_t binWidth = 32;
    std::uint32_t binHeight = 16;

    /// A cell is the pixels of one blending thread. A bin has 128 cells, and at most 32 along a row.
    std::uint32_t cellWidth = 2;
    std::uint32_t cellHeight = 2;

    /// splitThreads threads split a vast list, over 2^vastBucketBits buckets in shared memory.
    std::uint32_t splitThreads = 1024;
    std::uint32_t vastBucketBits = 12;

    /// If this is set, faint samples are dropped by the underflow of exp2().
    bool cutByUnderflow = false;

    /// The flag is set if every subgroup has at least the threads that blend a tile.
    bool tileIsOneSubgroup = false;

    /// A bin's list is cut into runs, blended side by side, when it holds more than this share of all pairs.
    std::uint32_t runTarget = 1024;
    std::uint32_t minRunLength = 2048;

    /// This limit keeps a thread's loops within what Mesa 22 will run.
    std::uint32_t maxRunLength = 32768;

    /// Only the classes of short lists in this range are used. Every class is a shader to compile.
    std::uint32_t leastListClass = 0;
    std::uint32_t greatestListClass = 4;

    /// Hidden splats are skipped if that spares at least this many pairs.
    std::uint32_t leastHiddenPairs = 400'000;

    /// This limit bounds the time that a frame can take.
    std::uint32_t maxPairs = 500'000'000;

    /// A submission holds no more work than this, whatever the device's gpu::Pacing allows.
    std::uint64_t maxSubmittedWork = UINT64_MAX;

    static Tuning forDevice(const gpu::DeviceTraits& device) {
        Tuning tuning;
        if (device.isSoftware) {
            // A few cores need no balancing, and pay dearly for each thread's loads and barriers.
            tuning = {.binWidth = 64,
                      .binHeight = 32,
                      .cellWidth = 4,
                      .cellHeight = 4,
                      .splitThreads = 256,
                      .runTarget = 1,
                      .leastListClass = 1,
                      .greatestListClass = 2,
                      .leastHiddenPairs = 100'000,
                      .maxPairs = 64'000'000};
        }
        // The two longest classes of short lists take 41 and 20.5 KiB of shared memory, and a vast list's
        // split 18 KiB.
        if (device.maxSharedBytes < 42 << 10)
            tuning.greatestListClass = std::min(tuning.greatestListClass, 3U);
        const bool lacksSharedMemory = device.maxSharedBytes < 21 << 10;
        if (lacksSharedMemory)
            tuning.vastBucketBits = 11;
        if (lacksSharedMemory || device.maxGroupSize < 1024) {
            tuning.splitThreads = 256;
            tuning.greatestListClass = 2;
        }
        tuning.cutByUnderflow = device.flushesExp2;
        tuning.tileIsOneSubgroup = device.leastSubgroupSize >= shader::kTileCells;
        return tuning;
    }
};

} // namespace stipple::inline render
