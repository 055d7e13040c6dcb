#pragma once

#include "select/catalogue.hpp"

// What to load and what to drop. This knows no device, socket or clock.

namespace stipple::inline select {

/// Where a view stands and looks, in an asset's frame.
struct Gaze {
    glm::vec3 eye{0};
    glm::vec3 forward{0, 0, 1};
};

struct Wish {
    Slice slice;

    /// log2 of the pixels that the part stands for.
    float worth = 0;
};

/// How things stand with one asset.
struct Holdings {
    struct Part {
        Steps held = 0;
        Steps coming = 0;
        Steps failed = 0;
        Steps wanted = 0;

        /// What the last plan has room for, in place of what is wanted.
        Steps granted = 0;

        /// These are from when it was last wanted.
        float worth = 0;
        std::uint32_t wantedAt = 0;

        /// Its worth, were it a unit away. Until more than its first step is wanted, its size stands in.
        float nearWorth = 0;
    };

    explicit Holdings(const Catalogue& all);

    /// Forgets what was wanted. `now` counts frames.
    void beginWishes(std::uint32_t now);

    /// `gazes` must be set first.
    void add(const Wish& wish);

    /// From the nearest eye, and no less than its radius.
    float distanceOf(std::uint32_t part) const;

    /// The least angle between it and where a view looks.
    float angleTo(std::uint32_t part) const;

    const Catalogue& catalogue;
    std::vector<Part> parts;
    std::uint32_t frame = 0;

    std::vector<Gaze> gazes;

    /// log2 of the bytes that are wanted for a pixel, as a mean over the parts that could change their step
    /// for a finer or a coarser one. Without any it stays as it was.
    float density = 0;
    std::uint32_t densitySamples = 0;

    /// Whether a live view wants it, which may turn to any part and shows what it has meanwhile.
    bool wantsSurround = false;
};

struct Plan {
    struct Move {
        std::uint32_t asset = 0;
        Slice slice;
    };

    /// All that is granted and neither held nor coming, the most urgent part first.
    std::vector<Move> loads;

    /// Held or coming.
    std::vector<Move> drops;
};

/// How dear a step is that no view wants now. The least is dropped first.
using SpareValue = float (*)(const Holdings& asset, std::uint32_t part, int step);

/// The pixels that would wait for it after a turn, for each byte. It counts for less the farther the camera
/// must turn, and if a finer level would be wanted in its place.
float benefitPerByte(const Holdings& asset, std::uint32_t part, int step);

/// The plain way, to compare with.
float nearness(const Holdings& asset, std::uint32_t part, int step);

/// Sets what is granted. After the moves, what is held or coming takes at most `capacity` bytes.
Plan planResidency(std::span<Holdings* const> assets, std::uint64_t capacity,
                   SpareValue valueOf = benefitPerByte);

} // namespace stipple::inline select
