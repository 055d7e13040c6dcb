#pragma once

#include <stipple/geometry.hpp>
#include <stipple/job.hpp>
#include <stipple/read.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace stipple {

/// The steps are taken in the order of the fields.
struct CookOptions {
    ReadOptions read;

    /// Fainter splats are dropped.
    float minOpacity = 0.005F;

    /// The transform is baked into the splats, SH included, and recorded in the file.
    Transform transform;

    /// Splats whose centre lies outside, after the transform, are dropped.
    std::optional<Bounds> crop;

    /// By default the SH degree is the source's, up to 3. More than the source has is an error.
    std::optional<int> shDegree;

    /// If more splats remain, they are merged down to this many. 0 is no limit.
    std::uint64_t maxSplats = 0;

    /// This many files are written, each with half the splats of the one before. Several are named
    /// `<stem>_lod0.untoldgs` and so on. 0 is as many as it takes for the last to fit in one chunk.
    int tiers = 1;

    /// If set, these replace `tiers`. Each is a tier's share of the splats; they start with 1 and never rise.
    std::vector<double> tierFractions;

    /// The effort says how hard to merge for the budget and the tiers, from 0 to 2. Each step down is several
    /// times quicker and gives a worse picture.
    int effort = 2;

    /// A chunk holds at most this many splats, a power of two from 2 to 16384. Smaller chunks are culled more
    /// exactly and keep positions more precisely, but each takes whole pages of 16 KiB.
    int chunkSplats = 1024;

    /// Each chunk gets 0, 1 or 2 levels of merged stand-ins. By default a file of 64 chunks or more has one
    /// for each ratio, and a smaller file has none.
    std::optional<int> coarseLevels;

    /// A coarse level has one splat for every `2^ratio` of its chunk.
    std::vector<int> coarseRatioLog2{3, 6};

    /// These two set flags in the header. A flag that the source has is kept in any case.
    bool antialiased = false;
    bool environment = false;

    /// These two are stored for Untold Engine, which multiplies linear colour by `whiteBalance /
    /// 2^exposureEv`. By default a `.untoldgs` source keeps its own, and any other gets neutral ones.
    std::optional<float> exposureEv;
    std::optional<std::array<float, 3>> whiteBalance;

    /// The cook works in this many bytes of memory; the rest spills to the output's disk. 0 is half of what
    /// is free. The output does not depend on it.
    std::uint64_t memory = 0;

    /// Replaces files even if they are protected: see output.hpp.
    bool overwrite = false;

    /// Goes on with a warning where the output would be visibly wrong, instead of throwing ErrorKind::loss.
    bool allowLoss = false;
};

struct CookedTier {
    std::string path;
    std::uint64_t bytes = 0;
    std::uint64_t splats = 0;
    std::uint64_t chunks = 0;

    /// Each coarse level has this many splats, finest first.
    std::vector<std::uint64_t> coarseSplats;

    /// The extent of a splat is its largest standard deviation.
    double meanSquaredSplatExtent = 0;
};

struct CookReport {
    /// The splats of the finest tier and the four counts below add up to this.
    std::uint64_t inputSplats = 0;
    std::uint64_t droppedAsUnusable = 0;
    std::uint64_t droppedByOpacity = 0;
    std::uint64_t droppedByCrop = 0;
    std::uint64_t mergedForBudget = 0;

    int shDegree = 0;

    /// The first box holds the finest tier's centres, and the second its splats out to one standard
    /// deviation.
    Bounds centreBounds;
    Bounds assetBounds;

    /// The finest tier comes first.
    std::vector<CookedTier> tiers;
};

/// Turns a source of any size into the `.untoldgs` file `output`, or into a set of tiers named after it.
/// The files appear together or not at all. A set replaces the tiers of an earlier cook to its name.
CookReport cook(const std::string& source, const std::string& output, const CookOptions& options = {},
                const JobControl& control = {});

} // namespace stipple
