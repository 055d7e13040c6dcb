#include "core/fail.hpp"
#include "formats/gltf/document.hpp"
#include "formats/gltf/gltf.hpp"
#include "formats/gltf/scene.hpp"
#include "formats/parallel_reader.hpp"
#include "formats/quantise.hpp"
#include "formats/splat_streams.hpp"
#include "formats/spz/spz.hpp"

namespace stipple::inline formats {
namespace {

using namespace gltf;

/// Re-encodes linear light as sRGB, and SH by the slope of that curve at the base colour.
void encodeAsSrgb(Splat& splat, std::span<float> sh) {
    constexpr float kToe = 0.0031308F;
    for (std::size_t channel = 0; channel < 3; ++channel) {
        const float linear = colourFromDc(splat.dc[channel]);
        const float power = 1.055F * std::pow(std::max(linear, kToe), 1 / 2.4F);
        splat.dc[channel] = dcFromColour(linear > kToe ? power - 0.055F : 12.92F * linear);
        for (std::size_t i = channel; i < sh.size(); i += 3)
            sh[i] *= power / (2.4F * std::max(linear, kToe));
    }
}

/// A primitive whose splats are in plain accessors.
struct Attributes {
    Accessor position, rotation, scale;

    /// Early drafts have COLOR_0 in place of the other two.
    std::optional<Accessor> opacity, dc, rgba;

    std::vector<Accessor> sh;
    int shDegree = 0;
};

Attributes openAttributes(Document& document, const Json& json, int maxShDegree) {
    const Accessor position = document.accessor(json["POSITION"], 3);
    const auto open = [&](const std::string& name, std::size_t components) {
        Accessor accessor = document.accessor(json[name], components);
        if (accessor.count() != position.count())
            json[name].refuse(
                fmt::format("has {} items for {} positions", accessor.count(), position.count()));
        return accessor;
    };
    const auto nameOf = [&](const std::string& attribute) {
        const std::string name = fmt::format("{}:{}", kExtension, attribute);
        return json.has(name) || !json.has("_" + attribute) ? name : "_" + attribute;
    };
    Attributes attributes{position, open(nameOf("ROTATION"), 4), open(nameOf("SCALE"), 3)};
    if (json.has(shAttributeName(0)) || !json.has("COLOR_0")) {
        attributes.opacity = open(nameOf("OPACITY"), 1);
        attributes.dc = open(shAttributeName(0), 3);
    } else {
        attributes.rgba = open("COLOR_0", 4);
    }
    while (attributes.shDegree < maxShDegree && json.has(shAttributeName(attributes.sh.size() + 1)))
        for (++attributes.shDegree; attributes.sh.size() < shCoefficientCount(attributes.shDegree);)
            attributes.sh.push_back(open(shAttributeName(attributes.sh.size() + 1), 3));
    return attributes;
}

class PrimitiveReader final : public ParallelReader {
public:
    explicit PrimitiveReader(Attributes attributes)
        : ParallelReader({attributes.position.count(), attributes.shDegree}),
          attributes_(std::move(attributes)) {}

private:
    void decode(const SplatBlock& block) const override {
        const auto forEach = [&](const Accessor& accessor, const auto& assign) {
            const std::vector<float> values = accessor.read(block.first, block.items.size());
            for (std::size_t i = 0; i < block.items.size(); ++i)
                assign(block.items[i], &values[i * accessor.components()]);
        };
        forEach(attributes_.position,
                [](Splat& splat, const float* v) { splat.position = {v[0], v[1], v[2]}; });
        forEach(attributes_.rotation,
                [](Splat& splat, const float* v) { splat.rotation = {v[3], v[0], v[1], v[2]}; });
        forEach(attributes_.scale, [](Splat& splat, const float* v) {
            splat.logScale = {std::log(v[0]), std::log(v[1]), std::log(v[2])};
        });
        if (attributes_.rgba) {
            forEach(*attributes_.rgba, [](Splat& splat, const float* v) {
                splat.dc = {dcFromColour(v[0]), dcFromColour(v[1]), dcFromColour(v[2])};
                splat.opacity = v[3];
            });
        } else {
            forEach(*attributes_.dc, [](Splat& splat, const float* v) { splat.dc = {v[0], v[1], v[2]}; });
            forEach(*attributes_.opacity, [](Splat& splat, const float* v) { splat.opacity = *v; });
        }
        for (std::size_t k = 0; k < attributes_.sh.size(); ++k)
            forEach(attributes_.sh[k], [&](Splat& splat, const float* v) {
                std::copy_n(v, 3, &block.shOf(&splat - block.items.data())[3 * k]);
            });
    }

    Attributes attributes_;
};

/// Collects the splat primitives of a scene.
class SceneWalk {
public:
    SceneWalk(Document& document, int maxShDegree, Job job)
        : document_(document), name_(document.name()), maxShDegree_(maxShDegree), job_(std::move(job)) {}

    std::vector<StreamPart> partsOfDefaultScene() {
        std::vector<StreamPart> parts;
        for (const auto& [mesh, transform] : placedMeshes(document_, kAxisChange))
            for (const StreamPart& part : partsOf(mesh))
                parts.push_back({part.header, part.open, transform});
        if (skipped_ && !parts.empty())
            job_.warn(name_ + ": its meshes that are not splats are left out");
        return parts;
    }

private:
    /// A mesh is opened once, however many nodes show it.
    const std::vector<StreamPart>& partsOf(std::size_t mesh) {
        const auto [entry, isNew] = meshes_.try_emplace(mesh);
        std::vector<StreamPart>& parts = entry->second;
        if (!isNew)
            return parts;
        for (const Json& primitive : document_.json()["meshes"].at(mesh)["primitives"].items()) {
            job_.throwIfCancelled();
            if (auto open = opener(primitive)) {
                StreamHeader header = open()->header();
                parts.push_back({std::move(header), std::move(open)});
            } else {
                skipped_ = true;
            }
        }
        return parts;
    }

    /// Empty if the primitive is not splats.
    std::function<std::unique_ptr<SplatReader>()> opener(const Json& primitive) {
        const auto extension = extensionOf(primitive, kExtension);
        auto spz = extension ? extensionOf(*extension, kSpzExtension) : std::nullopt;
        if (!spz)
            spz = extensionOf(primitive, kDraftSpzExtension);

        std::function<std::unique_ptr<SplatReader>()> open;
        if (spz)
            open = [bytes = document_.bufferView((*spz)["bufferView"]), degree = maxShDegree_, job = job_] {
                return openSpzAsStored(bytes, degree, job);
            };
        else if (extension)
            open = [attributes = openAttributes(document_, primitive["attributes"], maxShDegree_)] {
                return std::make_unique<PrimitiveReader>(attributes);
            };
        if (!extension || !extension->has("colorSpace") ||
            !(*extension)["colorSpace"].text().starts_with("lin_"))
            return open;
        job_.warn(name_ +
                  ": its colours are linear light; they are converted to sRGB, so blends differ a little");
        return [open] {
            auto reader = open();
            const StreamHeader header = reader->header();
            return changed(std::move(reader), header, [](Splats& batch) {
                for (std::size_t i = 0; i < batch.size(); ++i)
                    encodeAsSrgb(batch.items[i], batch.shOf(i));
            });
        };
    }

    Document& document_;
    std::string name_;
    int maxShDegree_;
    Job job_;
    std::map<std::size_t, std::vector<StreamPart>> meshes_;
    bool skipped_ = false;
};

} // namespace

std::string gltf::shAttributeName(std::size_t index) {
    const auto band = static_cast<std::size_t>(std::sqrt(index));
    return fmt::format("{}:SH_DEGREE_{}_COEF_{}", kExtension, band, index - band * band);
}

std::unique_ptr<SplatReader> openGltf(const ByteSourcePtr& source, const std::optional<Json>& json,
                                      const ReadOptions& options, const Job& job) {
    Document document(source, json);
    std::vector<StreamPart> parts = SceneWalk(document, options.maxShDegree, job).partsOfDefaultScene();
    if (parts.empty())
        fail(ErrorKind::unsupported, "{}: is glTF with meshes or points only, and no Gaussian splats ({})",
             source->name(), kExtension);
    auto reader = concatenated(std::move(parts), job);
    StreamHeader header = reader->header();
    header.up = kAxisChange.apply(Vec3{0, 1, 0});
    if (const auto copyright = document.json()["asset"].find("copyright"))
        header.comments.push_back(copyright->text());
    return changed(std::move(reader), header, [](Splats&) {});
}

} // namespace stipple::inline formats
