#pragma once

#include "core/framing/surfel.hpp"

#include <stipple/first_view.hpp>

namespace stipple::inline core {

/// A ViewEstimate says how to show a capture, as judged from its splats.
struct ViewEstimate {
    Vec3 up{0, -1, 0};
    bool isUpSure = false;
    SubjectKind kind = SubjectKind::object;

    /// Without a start camera the subject is framed from outside, which depends on the lens.
    std::optional<StartCamera> start;
};

/// ViewEvidence holds what is known besides the splats.
struct ViewEvidence {
    /// The file states this up. Many files state the same one whatever they hold, so strong evidence
    /// overrules it.
    std::optional<Vec3> up;

    /// A person has chosen `up`, and nothing overrules it.
    bool isUpConfirmed = false;

    /// These cameras lay beside the file, and may have nothing to do with it.
    std::vector<Camera> photos;
};

/// `surfels` is an even sample of the splats that can be seen.
ViewEstimate estimateView(std::span<const Surfel> surfels, const ViewEvidence& evidence);

} // namespace stipple::inline core
