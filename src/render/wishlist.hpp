#pragma once

#include "core/math.hpp"
#include "render/shared/frame.h"
#include "select/leaf_choice.hpp"
#include "select/residency.hpp"

#include <algorithm>
#include <map>
#include <vector>

namespace stipple::inline render {

/// What a frame would have drawn of the streamed assets. It is as the GPU left it, since making sense of it
/// is no work for the thread that draws.
struct Wishlist {
    /// Consecutive parts of one asset, whose demands are consecutive too.
    struct Run {
        std::uint64_t asset;
        std::uint32_t firstPart;
        std::uint32_t firstDemand;
        std::uint32_t count;

        bool operator==(const Run&) const = default;
    };

    static std::uint32_t demandOf(std::uint32_t need, float worth) {
        const float code = std::clamp((worth - shader::kLeastWorth) * shader::kWorthSteps, 0.0F, 255.0F);
        return need | static_cast<std::uint32_t>(code) << shader::kWorthShift;
    }

    static std::uint32_t needOf(std::uint32_t demand) { return demand % (1 << shader::kWorthShift); }

    static float worthOf(std::uint32_t demand) {
        return shader::kLeastWorth + static_cast<float>(demand >> shader::kWorthShift) / shader::kWorthSteps;
    }

    void addLeaves(std::uint64_t asset, const LeafChoice& choice) {
        for (const auto& [firstLeaf, steps, worths] : choice.wishes()) {
            const Run& run =
                runs.emplace_back(Run{asset, firstLeaf, static_cast<std::uint32_t>(demands.size()),
                                      static_cast<std::uint32_t>(steps.size())});
            demands.resize(demands.size() + run.count);
            std::ranges::transform(steps, worths, demands.begin() + run.firstDemand,
                                   [](std::int8_t step, float worth) { return demandOf(step + 1, worth); });
        }
    }

    /// Of several entities of one asset, the nearest counts.
    void addGaze(std::uint64_t asset, const Bounds& bounds, const Gaze& gaze) {
        const glm::vec3 centre = (toGlm(bounds.min) + toGlm(bounds.max)) / 2.0;
        Gaze& nearest = gazes.try_emplace(asset, gaze).first->second;
        if (glm::distance(gaze.eye, centre) < glm::distance(nearest.eye, centre))
            nearest = gaze;
    }

    std::vector<Run> runs;
    std::vector<std::uint32_t> demands;

    /// For every streamed asset that the view draws, in sight or not.
    std::map<std::uint64_t, Gaze> gazes;

    /// Whether further frames will follow from this one.
    bool isLive = false;

    bool evictFarthest = false;
};

} // namespace stipple::inline render
