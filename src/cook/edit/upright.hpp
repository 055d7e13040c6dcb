#pragma once

#include "cook/workspace.hpp"
#include "formats/format_limits.hpp"
#include "formats/sample.hpp"
#include "formats/splat_reader.hpp"

namespace stipple::inline cooking {

/// Passes a stream on, and keeps what it takes to estimate its first view.
class SampledReader final : public SplatReader {
public:
    explicit SampledReader(SplatReader& reader) : reader_(reader), header_(reader.header()) {}

    const StreamHeader& header() const override { return header_; }
    bool read(Splats& batch) override;

    /// Call it once the stream has ended.
    ViewEstimate estimate(const Job& job) const;

    const SplatSample& sample() const { return sample_; }

private:
    SplatReader& reader_;
    StreamHeader header_;
    SplatSample sample_{kMostSurfels};
};

/// Reads the stream, and returns it turned so that it has `sky` up. If the format holds comments, it also
/// gets the start camera that it had. `turn` is set to what was done.
std::unique_ptr<SplatReader> stoodUpright(SplatReader& reader, const Vec3& sky, const FormatLimits& limits,
                                          Transform& turn, const Workspace& workspace, const Job& job);

/// Reads a stream that states its up, and returns it with another if its splats clearly stand otherwise.
std::unique_ptr<SplatReader> withUpChecked(SplatReader& reader, const Workspace& workspace, const Job& job);

/// Warns, naming the flag that would put it right, if a capture seems not to stand +y up as Untold Engine's
/// world does. The stream has ended, and has been through `transform`.
void warnUnlessUpright(const SampledReader& stream, const Transform& transform, const Job& job);

} // namespace stipple::inline cooking
