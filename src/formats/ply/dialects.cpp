#include "formats/ply/dialects.hpp"

#include "core/fail.hpp"
#include "io/url.hpp"

#include <algorithm>
#include <set>

namespace stipple::inline formats {
namespace {

bool isSplatProperty(std::string_view name) {
    return name.starts_with("f_dc_") || name.starts_with("f_rest_") || name.starts_with("scale_") ||
           name.starts_with("rot_") || name == "opacity" || name == "opacity_linear" || name == "filter_3D";
}

/// CloudCompare puts a prefix before every property that it does not know.
void stripScalarPrefixes(PlyElement& vertex) {
    constexpr std::string_view kPrefix = "scalar_";
    if (vertex.find("scale_0"))
        return;
    for (PlyProperty& property : vertex.properties)
        if (lowerCased(property.name).starts_with(kPrefix) &&
            isSplatProperty(property.name.substr(kPrefix.size())))
            property.name.erase(0, kPrefix.size());
}

/// A log scale cannot be an unsigned integer, so exporters that declare it so have stored half floats.
void markHalves(PlyElement& vertex) {
    if (vertex.find("scale_0")->type != PlyType::u16)
        return;
    for (PlyProperty& property : vertex.properties) {
        const std::string_view name = property.name;
        const bool isAxis =
            name.size() == (name.starts_with('n') ? 2U : 1U) && name.back() >= 'x' && name.back() <= 'z';
        property.isHalf |= property.type == PlyType::u16 && (isAxis || isSplatProperty(name));
    }
}

PlyElement splatElement(const PlyHeader& ply, const ByteSource& source) {
    if (ply.find("vertex_0") || ply.find("codebook_centers"))
        fail(ErrorKind::unsupported,
             "{}: is a reduced 3DGS file, with its splats in vertex_0 and so on; save it as a "
             "plain splat PLY with the tool that made it",
             source.name());
    if (!ply.find("vertex"))
        fail(ErrorKind::unsupported, "{}: is a PLY file with no \"vertex\" element", source.name());
    PlyElement vertex = *ply.find("vertex");
    stripScalarPrefixes(vertex);
    if (vertex.find("f_anchor_feat_0") || vertex.find("f_offset_0"))
        fail(ErrorKind::unsupported,
             "{}: holds the anchors of Scaffold-GS or a like method, from which only its "
             "neural network can make splats; export plain splats from the trainer",
             source.name());
    if (!vertex.find("scale_0") && !vertex.find("rot_0")) {
        const PlyElement* faces = ply.find("face");
        fail(ErrorKind::unsupported,
             "{}: is a {}, not Gaussian splats: its vertices have no scale_0 or rot_0. Export the trained "
             "splats "
             "instead (often called \"Gaussian splat PLY\" or \"3DGS\")",
             source.name(), faces && faces->count > 0 ? "mesh" : "plain point cloud");
    }
    if (vertex.find("scale_0"))
        markHalves(vertex);
    return vertex;
}

/// Returns the factor that brings a colour or alpha into 0..1.
double unitScale(const PlyProperty& property) {
    if (property.isHalf || property.type == PlyType::f32 || property.type == PlyType::f64)
        return 1;
    return sizeOf(property.type) == 2 ? 1.0 / 65535 : 1.0 / 255;
}

class DialectFinder {
public:
    DialectFinder(const PlyHeader& ply, const ByteSource& source, int maxShDegree)
        : source_(source), dialect_{splatElement(ply, source)} {
        dialect_.motion = motionDialectOf(dialect_.vertex, source);
        addShape();
        addColour();
        addOpacity();
        addSh(maxShDegree);
        listOthers();
    }

    PlyDialect take() { return std::move(dialect_); }

private:
    /// A channel has this many coefficients at degree 3, with band 0.
    static constexpr std::size_t kSetSize = 16;

    const PlyProperty* find(std::string_view name) const { return dialect_.vertex.find(name); }

    bool isOf(PlyMotionDialect::Method method) const {
        return dialect_.motion && dialect_.motion->method == method;
    }

    std::size_t numberOf(const std::string& name) const {
        if (!find(name))
            fail(ErrorKind::corrupt, "{}: its vertices have no property {}", source_.name(), name);
        return find(name) - dialect_.vertex.properties.data();
    }

    void add(std::size_t slot, const std::string& name, double scale = 1, double bias = 0) {
        dialect_.fields.push_back({slot, numberOf(name), scale, bias});
    }

    void addShape() {
        for (std::size_t axis = 0; axis < 3; ++axis)
            add(PlyDialect::kPosition + axis, std::string(1, "xyz"[axis]));
        // One scale makes a sphere, and two a disc.
        const bool isRound = !find("scale_1") && !find("scale_2");
        dialect_.isFlat = !isRound && !find("scale_2");
        for (std::size_t axis = 0; axis < (dialect_.isFlat ? 2 : 3); ++axis)
            add(PlyDialect::kScale + axis, fmt::format("scale_{}", isRound ? 0 : axis));
        for (std::size_t i = 0; i < 4; ++i)
            add(PlyDialect::kRotation + i, fmt::format("rot_{}", i));
        dialect_.hasFilter = find("filter_3D") != nullptr;
        if (dialect_.hasFilter)
            add(PlyDialect::kFilter, "filter_3D");
    }

    void addColour() {
        constexpr std::array<std::array<const char*, 3>, 3> kColourNames{
            {{"red", "r", "diffuse_red"}, {"green", "g", "diffuse_green"}, {"blue", "b", "diffuse_blue"}}};
        for (std::size_t channel = 0; channel < 3; ++channel) {
            const std::string dc = fmt::format("f_dc_{}", channel);
            const PlyProperty* colour = nullptr;
            for (const char* name : kColourNames[channel])
                colour = colour ? colour : find(name);
            if (colour && !find(dc))
                add(PlyDialect::kDc + channel, colour->name, unitScale(*colour) / kShDc, -0.5 / kShDc);
            else if (isOf(PlyMotionDialect::Method::spacetime))
                add(PlyDialect::kDc + channel, dc, 1 / kShDc, -0.5 / kShDc);
            else
                add(PlyDialect::kDc + channel, dc);
        }
        if (isOf(PlyMotionDialect::Method::spacetime) && find("f_t_0"))
            dialect_.colourCaveat = "they are features for a neural network that is not in the file";
    }

    void addOpacity() {
        const PlyProperty* linear = find("opacity_linear");
        if (!linear && !find("opacity"))
            linear = find("alpha");
        // A logit needs a sign, so an unsigned integer is the opacity itself.
        if (const PlyProperty* plain = find("opacity");
            !linear && plain && !plain->isHalf && (plain->type == PlyType::u8 || plain->type == PlyType::u16))
            linear = plain;
        dialect_.opacityIsLogit = linear == nullptr;
        add(PlyDialect::kOpacity, linear ? linear->name : "opacity", linear ? unitScale(*linear) : 1);
    }

    /// Native 4D Gaussians mix several sets of SH by cosines of the time, which are all 1 at a splat's own
    /// time.
    void addSetsOfSh(std::size_t sets, int maxDegree) {
        const auto nameOf = [&](std::size_t set, std::size_t coefficient, std::size_t channel) {
            return fmt::format("f_rest_{}",
                               channel * (sets * kSetSize - 1) + set * kSetSize + coefficient - 1);
        };
        dialect_.shDegree = std::min(3, maxDegree);
        dialect_.colourCaveat = "they change during a splat's life, and each splat keeps those of its middle";
        for (std::size_t i = 0; i < 3 + 3 * shCoefficientCount(dialect_.shDegree); ++i) {
            const std::size_t slot = i < 3 ? PlyDialect::kDc + i : PlyDialect::kSh + i - 3;
            if (i >= 3)
                add(slot, nameOf(0, i / 3, i % 3));
            for (std::size_t set = 1; set < sets; ++set)
                dialect_.addends.push_back({slot, numberOf(nameOf(set, i / 3, i % 3))});
        }
    }

    void addSh(int maxDegree) {
        for (const std::size_t sets : {3, 2})
            if (isOf(PlyMotionDialect::Method::native4d) &&
                find(fmt::format("f_rest_{}", 3 * (sets * kSetSize - 1) - 1)))
                return addSetsOfSh(sets, maxDegree);
        const int stored = shDegreeOf(dialect_.vertex, source_);
        dialect_.shDegree = std::min(stored, maxDegree);
        for (std::size_t i = 0; i < 3 * shCoefficientCount(dialect_.shDegree); ++i)
            add(PlyDialect::kSh + i, fmt::format("f_rest_{}", plyShNumber(i, stored)));
    }

    void listOthers() {
        std::set<std::string_view> seen{"opacity"};
        for (const PlyDialect::Field& field : dialect_.fields)
            seen.insert(dialect_.vertex.properties[field.property].name);
        if (dialect_.motion)
            for (const PlyMotionDialect::Field& field : dialect_.motion->fields)
                seen.insert(dialect_.vertex.properties[field.property].name);
        for (std::size_t i = 0; i < dialect_.vertex.properties.size(); ++i)
            if (const std::string& name = dialect_.vertex.properties[i].name;
                !name.starts_with("f_rest_") && seen.insert(name).second)
                dialect_.others.push_back(i);
    }

    const ByteSource& source_;
    PlyDialect dialect_;
};

} // namespace

PlyDialect dialectOf(const PlyHeader& ply, const ByteSource& source, int maxShDegree) {
    return DialectFinder(ply, source, maxShDegree).take();
}

} // namespace stipple::inline formats
