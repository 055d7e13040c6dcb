#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/sh.hpp"
#include "formats/parallel_reader.hpp"
#include "formats/ply/ply.hpp"
#include "formats/ply/rows.hpp"
#include "formats/quantise.hpp"

#include <limits>

namespace stipple::inline formats {
namespace {

/// A row is gathered into floats: the members of Splat in order, the filter radius, then SH as in Splats.
constexpr std::size_t kPosition = 0, kScale = 3, kRotation = 6, kDc = 10, kOpacity = 13, kFilter = 14,
                      kSh = 15;
using Row = std::array<float, kSh + 3 * kMaxShCoefficients>;
static_assert(sizeof(Splat) == kFilter * sizeof(float));

/// `row[slot] = property * scale + bias`, in doubles.
struct Column {
    std::size_t slot;
    const PlyProperty* property;
    double scale = 1;
    double bias = 0;
};

/// What brings a colour or alpha of this type into 0..1.
double unitScale(PlyType type) {
    if (type == PlyType::f32 || type == PlyType::f64)
        return 1;
    return sizeOf(type) == 2 ? 1.0 / 65535 : 1.0 / 255;
}

/// Mip-Splatting's 3D filter (Yu et al., 2024): a blur that keeps the splat's total weight.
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

const PlyElement& splatElement(const PlyHeader& ply, const ByteSource& source) {
    const PlyElement* vertex = ply.find("vertex");
    if (!vertex)
        fail(ErrorKind::unsupported, "{}: is a PLY file with no \"vertex\" element", source.name());
    if (vertex->find("scale_0") || vertex->find("rot_0"))
        return *vertex;
    const PlyElement* faces = ply.find("face");
    fail(ErrorKind::unsupported,
         "{}: is a {}, not Gaussian splats: its vertices have no scale_0 or rot_0. Export the trained splats "
         "instead (often called \"Gaussian splat PLY\" or \"3DGS\")",
         source.name(), faces && faces->count > 0 ? "mesh" : "plain point cloud");
}

class PlyReader final : public ParallelReader {
public:
    PlyReader(ByteSourcePtr source, const PlyHeader& ply, const ReadOptions& options)
        : ParallelReader(interpretComments(ply.comments)), source_(std::move(source)),
          encoding_(ply.encoding), vertex_(splatElement(ply, *source_)) {
        header_.maxCount = vertex_.count;
        addShapeColumns();
        addColourColumns();
        addShColumns(options.maxShDegree);
        noteUnreadFields();

        PlyRowScanner scanner(source_, ply, *ply.find("vertex"));
        rowsOffset_ = scanner.offset();
        recentre(scanner);
        if (encoding_ == PlyEncoding::ascii || vertex_.hasLists) {
            scanner_ = std::move(scanner);
            return;
        }
        source_->requireRange(rowsOffset_, vertex_.count * vertex_.rowSize);
        std::erase_if(columns_, [&](const Column& column) {
            const bool plain = encoding_ == PlyEncoding::littleEndian &&
                               column.property->type == PlyType::f32 && column.scale == 1 && column.bias == 0;
            if (plain)
                copies_.push_back({column.slot, column.property->offset});
            return plain;
        });
    }

private:
    /// The usual column, which needs no conversion.
    struct Copy {
        std::size_t slot;
        std::size_t offset;
    };

    void addColumn(std::size_t slot, const std::string& name) {
        const PlyProperty* property = vertex_.find(name);
        if (!property)
            fail(ErrorKind::corrupt, "{}: its vertices have no property {}", source_->name(), name);
        columns_.push_back({slot, property});
    }

    void addShapeColumns() {
        for (std::size_t axis = 0; axis < 3; ++axis)
            addColumn(kPosition + axis, std::string(1, "xyz"[axis]));
        if (!vertex_.find("scale_2"))
            header_.model = SplatModel::flat;
        for (std::size_t axis = 0; axis < (vertex_.find("scale_2") ? 3 : 2); ++axis)
            addColumn(kScale + axis, fmt::format("scale_{}", axis));
        for (std::size_t i = 0; i < 4; ++i)
            addColumn(kRotation + i, fmt::format("rot_{}", i));
        if (vertex_.find("filter_3D"))
            addColumn(kFilter, "filter_3D");
    }

    void addColourColumns() {
        constexpr std::array<std::array<const char*, 3>, 3> kColourNames{
            {{"red", "r", "diffuse_red"}, {"green", "g", "diffuse_green"}, {"blue", "b", "diffuse_blue"}}};
        for (std::size_t channel = 0; channel < 3; ++channel) {
            const std::string dc = fmt::format("f_dc_{}", channel);
            const PlyProperty* colour = nullptr;
            for (const char* name : kColourNames[channel])
                colour = colour ? colour : vertex_.find(name);
            if (colour && !vertex_.find(dc))
                columns_.push_back({kDc + channel, colour, unitScale(colour->type) / kShDc, -0.5 / kShDc});
            else
                addColumn(kDc + channel, dc);
        }

        const PlyProperty* linear = vertex_.find("opacity_linear");
        if (!linear && !vertex_.find("opacity"))
            linear = vertex_.find("alpha");
        opacityIsLogit_ = linear == nullptr;
        if (linear)
            columns_.push_back({kOpacity, linear, unitScale(linear->type)});
        else
            addColumn(kOpacity, "opacity");
    }

    void addShColumns(int maxDegree) {
        const int stored = shDegreeOf(vertex_, *source_);
        header_.shDegree = std::min(stored, maxDegree);
        for (std::size_t i = 0; i < 3 * shCoefficientCount(header_.shDegree); ++i)
            addColumn(kSh + i, fmt::format("f_rest_{}", plyShNumber(i, stored)));
    }

    void noteUnreadFields() {
        for (const PlyProperty& property : vertex_.properties) {
            const std::string& name = property.name;
            if (name != "nx" && name != "ny" && name != "nz" && name != "opacity" &&
                !name.starts_with("f_rest_") &&
                std::ranges::find(columns_, &property, &Column::property) == columns_.end())
                header_.unreadFields.push_back(name);
        }
    }

    double valueIn(std::span<const double> values, const Column& column) const {
        return values[column.property - vertex_.properties.data()];
    }

    /// Positions with more digits than a float's are taken relative to the median of the first rows.
    void recentre(PlyRowScanner scanner) {
        constexpr std::uint64_t kSampleRows = 255;
        if (encoding_ != PlyEncoding::ascii && columns_[0].property->type == PlyType::f32)
            return;
        std::array<std::vector<double>, 3> samples;
        for (std::uint64_t row = 0; row < std::min(kSampleRows, vertex_.count); ++row) {
            const auto values = scanner.nextRow(vertex_);
            for (std::size_t axis = 0; axis < 3; ++axis)
                if (const double value = valueIn(values, columns_[axis]); std::isfinite(value))
                    samples[axis].push_back(value);
        }
        Vec3 median{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            std::ranges::sort(samples[axis]);
            median[axis] = samples[axis].empty() ? 0 : samples[axis][samples[axis].size() / 2];
        }
        const Vec3 origin = originNear(median);
        for (std::size_t axis = 0; axis < 3; ++axis) {
            columns_[axis].bias = -origin[axis];
            header_.origin[axis] += origin[axis];
        }
        if (!allFinite(header_.origin))
            fail(ErrorKind::corrupt, "{}: its positions and its Offset add up to a number that is too large",
                 source_->name());
    }

    void fetch(std::uint64_t first, std::size_t count) override {
        source_->doneBefore(scanner_ ? scanner_->offset() : rowsOffset_ + first * vertex_.rowSize);
        if (!scanner_)
            return;
        firstScanned_ = first;
        scanned_.resize(count);
        for (Row& row : scanned_) {
            const auto values = scanner_->nextRow(vertex_);
            for (const Column& column : columns_)
                row[column.slot] = static_cast<float>(valueIn(values, column) * column.scale + column.bias);
        }
    }

    void decode(const SplatBlock& block) const override {
        if (scanner_) {
            for (std::size_t i = 0; i < block.items.size(); ++i)
                finish(scanned_[block.first - firstScanned_ + i], block, i);
            return;
        }
        const Bytes bytes =
            source_->read(rowsOffset_ + block.first * vertex_.rowSize, block.items.size() * vertex_.rowSize);
        Row row{};
        for (std::size_t i = 0; i < block.items.size(); ++i) {
            const std::uint8_t* stored = &bytes[i * vertex_.rowSize];
            for (const auto [slot, offset] : copies_)
                row[slot] = load<float>(stored + offset);
            for (const auto& [slot, property, scale, bias] : columns_)
                row[slot] = static_cast<float>(
                    loadPlyValue(stored + property->offset, property->type, encoding_) * scale + bias);
            finish(row, block, i);
        }
    }

    void finish(const Row& row, const SplatBlock& block, std::size_t index) const {
        Splat& splat = block.items[index];
        std::memcpy(static_cast<void*>(&splat), row.data(), sizeof splat);
        std::copy_n(&row[kSh], block.shStride, block.shOf(index).begin());
        if (opacityIsLogit_)
            splat.opacity = sigmoid(splat.opacity);
        if (header_.model == SplatModel::flat)
            splat.logScale[2] = -std::numeric_limits<float>::infinity();
        if (row[kFilter] != 0)
            applyFilter(splat, row[kFilter]);
    }

    ByteSourcePtr source_;
    PlyEncoding encoding_;
    PlyElement vertex_;
    std::vector<Column> columns_;
    std::vector<Copy> copies_;
    bool opacityIsLogit_ = true;
    std::uint64_t rowsOffset_ = 0;

    std::optional<PlyRowScanner> scanner_;
    std::vector<Row> scanned_;
    std::uint64_t firstScanned_ = 0;
};

} // namespace

std::unique_ptr<SplatReader> openPly(ByteSourcePtr source, const PlyHeader& header,
                                     const ReadOptions& options) {
    return std::make_unique<PlyReader>(std::move(source), header, options);
}

} // namespace stipple::inline formats
