#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/splat_arrays.hpp"
#include "formats/splat_streams.hpp"

#include <set>

namespace stipple::inline formats {
namespace {

/// The origin that suits most parts.
Vec3 commonOrigin(const std::vector<StreamPart>& parts, const Job& job) {
    Vec3 median{};
    double reach = 0;
    std::vector<double> values(parts.size());
    for (int axis = 0; axis < 3; ++axis) {
        std::ranges::transform(parts, values.begin(), [&](const StreamPart& part) {
            return part.transform.apply(part.header.origin)[axis];
        });
        std::ranges::sort(values);
        median[axis] = values[(values.size() - 1) / 2];
        reach = std::max({reach, median[axis] - values.front(), values.back() - median[axis]});
    }
    if (originNear({reach, 0, 0}) != Vec3{})
        job.warn(
            fmt::format("the parts lie up to {:.0f} apart, so the furthest are rounded to steps of {:.2g}",
                        reach, std::ldexp(1.0, std::ilogb(reach) - 23)));
    return originNear(median);
}

void appendNew(std::vector<std::string>& to, std::set<std::string>& seen,
               const std::vector<std::string>& from) {
    for (const std::string& text : from)
        if (seen.insert(text).second)
            to.push_back(text);
}

/// A part with fewer levels gives its coarsest to those it lacks.
std::vector<std::uint64_t> summedLevels(const std::vector<StreamPart>& parts) {
    std::vector<std::uint64_t> sums;
    for (const StreamPart& part : parts)
        sums.resize(std::max(sums.size(), part.header.levels.size()));
    for (const StreamPart& part : parts) {
        const auto& levels = part.header.levels;
        for (std::size_t level = 0; level < sums.size(); ++level)
            sums[level] += levels.empty() ? part.header.maxCount : levels[std::min(level, levels.size() - 1)];
    }
    return sums;
}

StreamHeader commonHeader(const std::vector<StreamPart>& parts, const Job& job) {
    if (parts.empty())
        return {};
    StreamHeader common{.model = parts[0].header.model,
                        .origin = commonOrigin(parts, job),
                        .up = turnedUp(parts[0].header.up, parts[0].transform),
                        .levels = summedLevels(parts),
                        .labels = parts[0].header.labels};
    std::set<std::string> comments;
    std::set<std::string> fields;
    for (const StreamPart& part : parts) {
        common.maxCount += part.header.maxCount;
        common.shDegree = std::max(common.shDegree, part.header.shDegree);
        if (part.header.model != parts[0].header.model) {
            common.model = SplatModel::standard;
            job.warn("the parts mix standard, antialiased or flat splats; all are marked as standard");
        }
        if (part.header.labels != parts[0].header.labels) {
            common.labels = {};
            job.warn("the parts differ in their recorded exposure, white balance or environment label, which "
                     "are left out");
        }
        const auto up = turnedUp(part.header.up, part.transform);
        if (!up || (common.up && glm::dot(toGlm(*up), toGlm(*common.up)) < 0.999))
            common.up.reset();
        appendNew(common.comments, comments, part.header.comments);
        appendNew(common.unreadFields, fields, part.header.unreadFields);
    }
    return common;
}

class ConcatenatedReader final : public SplatReader {
public:
    ConcatenatedReader(std::vector<StreamPart> parts, const Job& job)
        : header_(commonHeader(parts, job)), parts_(std::move(parts)) {}

    const StreamHeader& header() const override { return header_; }

    bool read(Splats& batch) override {
        for (; next_ < parts_.size(); ++next_) {
            const StreamPart& part = parts_[next_];
            if (!reader_)
                reader_ = part.open();
            if (reader_->read(batch)) {
                conform(batch, part);
                return true;
            }
            reader_.reset();
            parts_[next_].open = nullptr;
        }
        return false;
    }

private:
    void conform(Splats& batch, const StreamPart& part) const {
        bakeTransform(batch, part.transform, header_.origin);
        setShDegree(batch, header_.shDegree);
        batch.model = header_.model;
        if (part.opacityScale != 1)
            for (Splat& splat : batch.items)
                splat.opacity *= part.opacityScale;
    }

    StreamHeader header_;
    std::vector<StreamPart> parts_;
    std::size_t next_ = 0;
    std::unique_ptr<SplatReader> reader_;
};

} // namespace

std::unique_ptr<SplatReader> concatenated(std::vector<StreamPart> parts, const Job& job) {
    return std::make_unique<ConcatenatedReader>(std::move(parts), job);
}

} // namespace stipple::inline formats
