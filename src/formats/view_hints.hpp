#pragma once

#include "core/framing/estimate.hpp"
#include "core/job.hpp"

#include <memory>
#include <string>

namespace stipple::inline formats {

class Json;

/// The hints are what a source knows of how to show it, besides which way is up. Points have the capture's
/// origin added.
struct ViewHints {
    /// A person has chosen the capture's up, so no estimate overrules it.
    bool isUpConfirmed = false;

    /// A start camera is one that a person has chosen.
    std::optional<StartCamera> start;

    /// A cooked file keeps what was estimated from all of its splats.
    std::optional<ViewEstimate> estimate;

    /// The cameras that the capture was trained with may lie beside this file. They are read only when
    /// needed.
    std::shared_ptr<const std::string> photosBeside;
    Transform photosToWorld;
};

ViewHints transformedHints(ViewHints hints, const Transform& transform);

/// Returns whether the two points are finite and apart.
bool isUsable(const StartCamera& start);

/// Throws unless what a caller has chosen is usable.
void checkChosenView(const std::optional<Vec3>& up, const std::optional<StartCamera>& start);

/// Returns the estimate that the hints have, or else makes one. `sample` is called only for that.
ViewEstimate estimateOf(const std::function<std::span<const Surfel>()>& sample, const std::optional<Vec3>& up,
                        const ViewHints& hints, const Job& job);

/// These functions read the same keys in a scene file and in a .stipple.
Vec3 parseUp(const Json& json);
StartCamera parseStartCamera(const Json& json);

} // namespace stipple::inline formats
