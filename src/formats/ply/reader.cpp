#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/quantile.hpp"
#include "core/rounded.hpp"
#include "core/sh.hpp"
#include "formats/cameras/training_cameras.hpp"
#include "formats/parallel_reader.hpp"
#include "formats/ply/clock.hpp"
#include "formats/ply/dialects.hpp"
#include "formats/ply/ply.hpp"
#include "formats/ply/rows.hpp"
#include "formats/quantise.hpp"

#include <glm/gtc/packing.hpp>

#include <limits>
#include <set>

namespace stipple::inline formats {
namespace {

using Field = PlyDialect::Field;
using Row = std::array<float, PlyDialect::kSh + 3 * kMaxShCoefficients>;
static_assert(sizeof(Splat) == PlyDialect::kFilter * sizeof(float));

/// What the header leaves open is judged from this many of the first rows.
constexpr std::uint64_t kFirstRows = 255;
constexpr std::uint64_t kFewestTellingRows = 64;

/// A batch of this many columns takes 512 MiB.
constexpr std::size_t kMaxColumns = 1024;

/// Applies Mip-Splatting's 3D filter (Yu et al., 2024): a blur that keeps the splat's total weight.
void applyFilter(Splat& splat, double radius) {
    for (float& logScale : splat.logScale) {
        const double sigma = std::exp(static_cast<double>(logScale));
        const double blurred = std::hypot(sigma, radius);
        if (sigma == 0)
            continue;
        splat.opacity *= static_cast<float>(sigma / blurred);
        logScale = static_cast<float>(std::log(blurred));
    }
}

double meaningOf(double stored, const PlyProperty& property) {
    if (!property.isHalf || !(stored >= 0 && stored <= UINT16_MAX))
        return stored;
    return glm::unpackHalf1x16(static_cast<std::uint16_t>(stored));
}

std::size_t distinctIn(std::vector<double> values) {
    std::erase_if(values, [](double value) { return std::isnan(value); });
    return std::set(values.begin(), values.end()).size();
}

double medianOf(std::vector<double> values) {
    std::erase_if(values, [](double value) { return !std::isfinite(value); });
    return values.empty() ? 0 : quantile(std::move(values), 0.5);
}

class PlyReader final : public ParallelReader {
public:
    PlyReader(ByteSourcePtr source, const PlyHeader& ply, const ReadOptions& options, Job job)
        : source_(std::move(source)), ply_(ply), dialect_(dialectOf(ply, *source_, options.maxShDegree)),
          job_(std::move(job)) {
        const PlyElement& vertex = dialect_.vertex;
        header_.maxCount = vertex.count;
        header_.shDegree = dialect_.shDegree;
        PlyRowScanner scanner(source_, ply_, *ply_.find("vertex"));
        rowsOffset_ = scanner.offset();
        describeClip(scanner, options);
        describeCapture();

        const FirstRows first = firstRowsOf(scanner);
        recentre(first);
        if (vertex.count > 0)
            noticeBytesInFloats(first);
        if (vertex.count >= kFewestTellingRows)
            noticeActivatedValues(first);
        if (vertex.count > 0 && !header_.capture.trainingPixel)
            findTrainingPixel(first);
        chooseColumns(first, options.columns);
        noteElements(options.columns);
        if (needsScanning()) {
            scanner_ = std::move(scanner);
            return;
        }
        source_->requireRange(rowsOffset_, vertex.count * vertex.rowSize);
        std::erase_if(dialect_.fields, [&](const Field& field) {
            const PlyProperty& property = vertex.properties[field.property];
            const bool plain = ply_.encoding == PlyEncoding::littleEndian && property.type == PlyType::f32 &&
                               field.scale == 1 && field.bias == 0;
            if (plain)
                copies_.push_back({field.slot, property.offset});
            return plain;
        });
    }

private:
    /// Most fields need no conversion, and are only copied.
    struct Copy {
        std::size_t slot;
        std::size_t offset;
    };

    /// Each property has its values from the first rows here.
    using FirstRows = std::vector<std::vector<double>>;

    const PlyProperty& property(std::size_t number) const { return dialect_.vertex.properties[number]; }

    const std::vector<double>& valuesOf(const FirstRows& first, std::size_t slot) const {
        return first[std::ranges::find(dialect_.fields, slot, &Field::slot)->property];
    }

    bool needsScanning() const { return ply_.encoding == PlyEncoding::ascii || dialect_.vertex.hasLists; }

    double valueAt(const std::uint8_t* row, std::size_t number) const {
        const PlyProperty& stored = property(number);
        return meaningOf(loadPlyValue(row + stored.offset, stored.type, ply_.encoding), stored);
    }

    /// Rows may be sorted by time, so the values come from all over the file.
    std::vector<double> sampleOf(std::size_t number, PlyRowScanner scanner) const {
        constexpr std::uint64_t kRuns = 16, kRunRows = 64;
        const PlyElement& vertex = dialect_.vertex;
        std::vector<double> values;
        if (needsScanning() || vertex.count <= kRuns * kRunRows) {
            for (std::uint64_t row = 0; row < vertex.count; ++row) {
                const double value = meaningOf(scanner.nextRow(vertex)[number], property(number));
                if (row % (vertex.count / (2 * kRuns * kRunRows) + 1) == 0) {
                    job_.throwIfCancelled();
                    values.push_back(value);
                }
            }
            return values;
        }
        for (std::uint64_t run = 0; run < kRuns; ++run) {
            const std::uint64_t first = (vertex.count - kRunRows) * run / (kRuns - 1);
            const Bytes rows = source_->read(rowsOffset_ + first * vertex.rowSize, kRunRows * vertex.rowSize);
            for (std::uint64_t row = 0; row < kRunRows; ++row)
                values.push_back(valueAt(&rows[row * vertex.rowSize], number));
        }
        return values;
    }

    void describeClip(const PlyRowScanner& scanner, const ReadOptions& options) {
        if (!dialect_.motion) {
            if (const std::string_view sign = signOfMotionIn(dialect_.vertex); !sign.empty())
                job_.report(
                    Severity::loss,
                    fmt::format(
                        "{}: by its property {} it is a clip of moving splats, but of no dialect that "
                        "Stipple reads; as a still it shows all of its moments at once",
                        source_->name(), sign));
            return;
        }
        const PlyMotionDialect& motion = *dialect_.motion;
        const auto sampleTimes = [&] { return sampleOf(motion.fields[0].property, scanner); };
        clock_ = clockOf(motion.method, ply_.comments, sampleTimes, *source_, options, job_);
        header_.capture.clip = clock_.clip;
        header_.capture.motionTerms = motion.terms;
        if (!dialect_.colourCaveat.empty())
            job_.warn(
                fmt::format("{}: its colours are approximate: {}", source_->name(), dialect_.colourCaveat));
    }

    void describeCapture() {
        Capture& capture = header_.capture;
        // Whatever trains with the 3D filter trains with Mip-Splatting's screen filter too.
        if (dialect_.hasFilter) {
            capture.model = SplatModel::antialiased;
            capture.filterVariance = kMipFilterVariance;
        }
        interpretComments(ply_.comments, capture);
        if (dialect_.isFlat)
            capture.model = SplatModel::flat;
    }

    FirstRows firstRowsOf(PlyRowScanner scanner) const {
        FirstRows first(dialect_.vertex.properties.size());
        for (std::uint64_t row = 0; row < std::min(kFirstRows, header_.maxCount); ++row) {
            const auto values = scanner.nextRow(dialect_.vertex);
            for (std::size_t i = 0; i < first.size(); ++i)
                first[i].push_back(meaningOf(values[i], property(i)));
        }
        return first;
    }

    /// Positions with more digits than a float's are taken relative to their median.
    void recentre(const FirstRows& first) {
        Vec3 median{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const PlyProperty& coordinate = property(dialect_.fields[axis].property);
            if (ply_.encoding == PlyEncoding::ascii ||
                (coordinate.type != PlyType::f32 && !coordinate.isHalf))
                median[axis] = medianOf(valuesOf(first, PlyDialect::kPosition + axis));
        }
        const Vec3 origin = originNear(median);
        for (std::size_t axis = 0; axis < 3; ++axis) {
            dialect_.fields[axis].bias = -origin[axis];
            header_.capture.origin[axis] += origin[axis];
        }
        if (!allFinite(header_.capture.origin))
            fail(ErrorKind::corrupt, "{}: its positions and its Offset add up to a number that is too large",
                 source_->name());
    }

    void findTrainingPixel(const FirstRows& first) {
        Capture& capture = header_.capture;
        const auto cameras = findTrainingCameras(source_->name(), capture.origin, job_);
        const std::size_t rows = first.front().size();
        std::vector<double> widths;
        for (std::size_t row = 0; cameras && row < rows; ++row) {
            glm::vec3 position;
            for (int axis = 0; axis < 3; ++axis)
                position[axis] = static_cast<float>(valuesOf(first, PlyDialect::kPosition + axis)[row] +
                                                    dialect_.fields[axis].bias);
            if (const std::optional<float> width = cameras->pixelAt(position))
                widths.push_back(*width);
        }
        // Cameras that miss most of the splats are of some other scene.
        if (2 * widths.size() > rows) {
            capture.trainingCameras = cameras;
            capture.trainingPixel = medianOf(widths);
        } else if (dialect_.hasFilter) {
            // Mip-Splatting gives the 3D filter a variance of 0.2 square training pixels.
            if (const double radius = medianOf(valuesOf(first, PlyDialect::kFilter)); radius > 0)
                capture.trainingPixel = radius / std::sqrt(0.2);
        }
    }

    /// Some exporters save scales after exp, and opacities after sigmoid. As logarithms, such scales would
    /// make each splat about as large as the scene.
    void noticeActivatedValues(const FirstRows& first) {
        double width = 0;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const auto [least, greatest] = std::ranges::minmax(valuesOf(first, PlyDialect::kPosition + axis));
            width = std::max(width, greatest - least);
        }
        const auto isPositive = [&](std::size_t axis) {
            return std::ranges::min(valuesOf(first, PlyDialect::kScale + axis)) > 0;
        };
        const auto [faintest, boldest] = std::ranges::minmax(valuesOf(first, PlyDialect::kOpacity));
        // Trained logits spread far beyond 0 to 1, and trained logarithms do not crowd just above 0.
        const bool areShares = dialect_.opacityIsLogit && faintest >= 0 && boldest <= 1;
        const double scale = medianOf(valuesOf(first, PlyDialect::kScale));
        scalesAreLinear_ = isPositive(0) && isPositive(1) && scale < 0.1 * width &&
                           (scale < 0.1 || (areShares && rounded::exp(scale) > 0.1 * width));
        if (scalesAreLinear_) {
            dialect_.opacityIsLogit &= !areShares;
            job_.warn(fmt::format(
                "{}: its {}, which would make every splat too large; they are read as plain values",
                source_->name(),
                areShares ? "scales and opacities were saved after exp and sigmoid"
                          : "scales were saved after exp"));
        } else if (areShares && boldest - faintest > 0.5) {
            job_.warn(source_->name() +
                      ": its opacities lie from 0 to 1, and are read as logits; if they are plain "
                      "opacities, name the property opacity_linear");
        }
    }

    /// Colours and opacities that are bytes at heart are sometimes saved as floats.
    void noticeBytesInFloats(const FirstRows& first) {
        const auto holdsBytes = [&](const Field& field) {
            const auto [least, greatest] = std::ranges::minmax(first[field.property]);
            return property(field.property).type >= PlyType::f32 && least >= 0 && greatest > 40 &&
                   greatest <= 255;
        };
        const auto isPlainColour = [](const Field& field) {
            return field.slot - PlyDialect::kDc < 3 && field.bias != 0;
        };
        const bool coloursAreBytes = std::ranges::any_of(
            dialect_.fields, [&](const Field& field) { return isPlainColour(field) && holdsBytes(field); });
        for (Field& field : dialect_.fields) {
            // One large logit throughout is a common way to say opaque.
            const std::vector<double>& values = first[field.property];
            const bool isOpacityInBytes = field.slot == PlyDialect::kOpacity && holdsBytes(field) &&
                                          (!dialect_.opacityIsLogit || distinctIn(values) >= 8);
            if (isOpacityInBytes || (coloursAreBytes && isPlainColour(field)))
                field.scale /= 255;
            dialect_.opacityIsLogit &= !isOpacityInBytes;
        }
    }

    void chooseColumns(const FirstRows& first, bool isWanted) {
        for (const std::size_t number : dialect_.others) {
            const PlyProperty& other = property(number);
            // Trainers write normals of zero, which are no data.
            const bool isBlankNormal =
                std::ranges::count(kNormalNames, other.name) > 0 &&
                std::ranges::all_of(first[number], [](double value) { return value == 0; });
            if (isWanted && !other.listCountType && columns_.size() < kMaxColumns) {
                columns_.push_back(number);
                header_.capture.columns.push_back({other.name, other.isHalf ? ColumnType::f32 : other.type});
            } else if (!isBlankNormal) {
                header_.capture.unread.push_back(other.name);
            }
        }
    }

    void noteElements(bool isWanted) {
        std::vector<std::string> names;
        for (const PlyElement& element : ply_.elements)
            if (&element != ply_.find("vertex") && element.count > 0 && !element.properties.empty())
                names.push_back("element " + element.name);
        if (isWanted && !names.empty())
            header_.capture.elements = std::make_shared<PlyElements>(PlyElements{source_, ply_, names});
        else
            std::ranges::copy(names, std::back_inserter(header_.capture.unread));
    }

    /// `valueOf` gives a row's value of the property with some number.
    void gather(const auto& valueOf, Row& row, PlyMotionDialect::Row& motion, double* columnValues) const {
        for (const auto& [slot, number, scale, bias] : dialect_.fields)
            row[slot] = static_cast<float>(valueOf(number) * scale + bias);
        for (const Field& addend : dialect_.addends)
            row[addend.slot] += static_cast<float>(valueOf(addend.property));
        if (dialect_.motion)
            for (const auto [slot, number] : dialect_.motion->fields)
                motion[slot] = valueOf(number);
        std::ranges::transform(columns_, columnValues, valueOf);
    }

    void fetch(std::uint64_t first, std::size_t count) override {
        source_->doneBefore(scanner_ ? scanner_->offset() : rowsOffset_ + first * dialect_.vertex.rowSize);
        if (!scanner_)
            return;
        firstScanned_ = first;
        scanned_.resize(count);
        scannedMotions_.resize(dialect_.motion ? count : 1, PlyMotionDialect::kBlankRow);
        scannedColumns_.resize(count * columns_.size());
        for (std::size_t i = 0; i < count; ++i) {
            const auto values = scanner_->nextRow(dialect_.vertex);
            gather([&](std::size_t number) { return meaningOf(values[number], property(number)); },
                   scanned_[i], scannedMotions_[dialect_.motion ? i : 0],
                   scannedColumns_.data() + i * columns_.size());
        }
        if (first + count < header_.maxCount)
            return;
        // The length of scanned rows is known only now, so only now can surplus bytes be found.
        for (const PlyElement& later :
             std::span(ply_.elements).subspan(ply_.find("vertex") + 1 - ply_.elements.data()))
            scanner_->skipRows(later);
        reportSurplus(*source_, scanner_->offset(), job_);
    }

    void decode(const SplatBlock& block) const override {
        if (scanner_) {
            const std::size_t first = block.first - firstScanned_;
            for (std::size_t i = 0; i < block.items.size(); ++i)
                finish(scanned_[first + i], scannedMotions_[dialect_.motion ? first + i : 0], block, i);
            std::copy_n(scannedColumns_.data() + first * columns_.size(), block.columnValues.size(),
                        block.columnValues.begin());
            return;
        }
        const std::size_t rowSize = dialect_.vertex.rowSize;
        const Bytes bytes = source_->read(rowsOffset_ + block.first * rowSize, block.items.size() * rowSize);
        Row row{};
        PlyMotionDialect::Row motion = PlyMotionDialect::kBlankRow;
        for (std::size_t i = 0; i < block.items.size(); ++i) {
            const std::uint8_t* stored = &bytes[i * rowSize];
            for (const auto [slot, offset] : copies_)
                row[slot] = load<float>(stored + offset);
            gather([&](std::size_t number) { return valueAt(stored, number); }, row, motion,
                   block.columnValues.data() + i * columns_.size());
            finish(row, motion, block, i);
        }
    }

    void finish(const Row& row, const PlyMotionDialect::Row& motionRow, const SplatBlock& block,
                std::size_t index) const {
        Splat& splat = block.items[index];
        std::memcpy(static_cast<void*>(&splat), row.data(), sizeof splat);
        std::copy_n(&row[PlyDialect::kSh], block.shStride, block.shOf(index).begin());
        if (dialect_.opacityIsLogit)
            splat.opacity = sigmoid(splat.opacity);
        if (scalesAreLinear_)
            for (float& scale : splat.logScale)
                scale = rounded::log(scale);
        if (header_.capture.model == SplatModel::flat)
            splat.logScale[2] = -std::numeric_limits<float>::infinity();
        if (dialect_.motion) {
            Motion& motion = block.motions[index];
            motion = dialect_.motion->motionOf(motionRow, clock_.shortestFade, splat);
            if (!clock_.usesVelocity)
                motion.velocity = {};
            retime(motion, clock_.scale, clock_.offset);
        }
        if (row[PlyDialect::kFilter] != 0)
            applyFilter(splat, row[PlyDialect::kFilter]);
    }

    ByteSourcePtr source_;
    PlyHeader ply_;
    PlyDialect dialect_;
    PlyClock clock_;
    Job job_;
    std::vector<Copy> copies_;
    std::vector<std::size_t> columns_; ///< Each of the capture's columns has its property here.
    bool scalesAreLinear_ = false;
    std::uint64_t rowsOffset_ = 0;

    std::optional<PlyRowScanner> scanner_;
    std::vector<Row> scanned_;
    std::vector<PlyMotionDialect::Row> scannedMotions_; ///< Still splats share a blank one.
    std::vector<double> scannedColumns_;
    std::uint64_t firstScanned_ = 0;
};

} // namespace

std::unique_ptr<SplatReader> openPly(ByteSourcePtr source, const PlyHeader& header,
                                     const ReadOptions& options, const Job& job) {
    return std::make_unique<PlyReader>(std::move(source), header, options, job);
}

} // namespace stipple::inline formats
