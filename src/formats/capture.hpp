#pragma once

#include "core/motion.hpp"
#include "formats/view_hints.hpp"

#include <stipple/georeference.hpp>
#include <stipple/splats.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace stipple::inline formats {

class TrainingCameras;
struct PlyElements;
struct StreamPart;

/// The labels are what a .untoldgs says of its capture.
struct CaptureLabels {
    /// An environment is Untold Engine's word for a place, as opposed to an object.
    bool isEnvironment = false;

    float exposureEv = 0;
    std::array<float, 3> whiteBalance{1, 1, 1};

    /// Returns the factor by which drawing multiplies linear colour.
    Vec3 gain() const;

    bool operator==(const CaptureLabels&) const = default;
};

/// A capture is all that a source carries beside its splats. It travels with them from every reader to every
/// writer, and fittedTo() compares it with what the writer can hold.
struct Capture {
    SplatModel model = SplatModel::standard;
    float filterVariance = kUsualFilterVariance;

    /// The training pixel is as in Splats. The cameras that it came from are kept as long as the splats have
    /// not moved.
    std::optional<double> trainingPixel;
    std::shared_ptr<const TrainingCameras> trainingCameras;

    Vec3 origin{};

    /// Up means the same as in SourceInfo.
    std::optional<Vec3> up;
    ViewHints view;

    /// A capture is posed if the user has turned its splats. No writer then stands them upright of its own
    /// accord.
    bool isPosed = false;

    CaptureLabels labels;

    /// Comments are free text, such as credits.
    std::vector<std::string> comments;

    /// The environment is splats around the scene, such as a sky, which belong to no level of detail.
    std::vector<StreamPart> environment;

    /// Columns are the further values that the batches have for each splat.
    std::vector<SplatColumn> columns;

    /// Elements are what a PLY holds beside its splats, if anything.
    std::shared_ptr<const PlyElements> elements;

    /// These names stand for data in the source that is in none of the members above.
    std::vector<std::string> unread;

    /// The clip is set if the batches have motions, of which none uses more than `motionTerms`.
    std::optional<Clip> clip;
    MotionTerms motionTerms;

    /// The georeference applies to the positions with the origin added.
    Georeference georeference;
};

/// Mip-Splatting and Brush train with this filter variance.
inline constexpr float kMipFilterVariance = 0.1F;

/// PLY, SOG and our GLB state a capture's model, filter, training pixel, up, start camera, origin and
/// georeference as comments. This sets what `comments` state, and adds the rest to `capture.comments`.
void interpretComments(const std::vector<std::string>& comments, Capture& capture);

/// Returns the lines that interpretComments() turns back into those facts.
std::vector<std::string> statementsOf(const Capture& capture);

/// Returns the lines that state a georeference.
std::vector<std::string> statementsOf(const Georeference& georeference);

/// Returns the training pixel of splats that have been through `transform`.
std::optional<double> scaledTrainingPixel(const Capture& capture, const Transform& transform);

/// Returns the free text as single lines, without any that would be taken for a statement.
std::vector<std::string> creditsOf(const Capture& capture);

/// Returns the credits, then the statements.
std::vector<std::string> commentsOf(const Capture& capture);

} // namespace stipple::inline formats
