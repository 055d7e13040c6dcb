#include "core/bake.hpp"
#include "core/fail.hpp"
#include "core/math.hpp"
#include "core/rounded.hpp"
#include "formats/credits.hpp"
#include "formats/gltf/document.hpp"
#include "formats/gltf/gltf.hpp"
#include "formats/gltf/meshopt.hpp"
#include "formats/gltf/scene.hpp"
#include "formats/parallel_reader.hpp"
#include "formats/quantise.hpp"
#include "formats/splat_streams.hpp"
#include "formats/spz/spz.hpp"

#include <fmt/ranges.h>

#include <utility>

namespace stipple::inline formats {
namespace {

using namespace gltf;

/// A file's encoding is judged from the first items of its first primitives.
constexpr std::size_t kMostJudgedPrimitives = 16;
constexpr std::uint64_t kFirstItems = 16384;

/// Extensions whose names start like these leave the splats as they are.
constexpr std::array<std::string_view, 10> kKnownExtensions{
    kSpzExtension,     kDraftSpzExtension,    "KHR_mesh_quantization", "KHR_materials_",
    "KHR_texture_",    "EXT_texture_",        "KHR_lights_",           "KHR_draco_",
    kMeshoptExtension, kFirstMeshoptExtension};

bool isKnown(std::string_view extension) {
    return extension == kExtension || std::ranges::any_of(kKnownExtensions, [&](std::string_view known) {
               return extension.starts_with(known);
           });
}

/// Refuses a file that requires an unknown extension. Warns of whatever else it has that could change the
/// splats.
void checkWhatIsIgnored(const Json& json, const std::string& name, const Job& job) {
    const auto itemsOf = [&](const std::string& key) {
        return json.has(key) ? json[key].items() : std::vector<Json>();
    };
    for (const Json& item : itemsOf("extensionsRequired"))
        if (!isKnown(item.text()))
            item.refuse(fmt::format("is {:?}, an extension that cannot be read", item.text()),
                        ErrorKind::unsupported);
    std::vector<std::string> ignored;
    for (const Json& item : itemsOf("extensionsUsed"))
        if (!isKnown(item.text()))
            ignored.push_back(item.text());
    if (!itemsOf("animations").empty())
        ignored.emplace_back("animations");
    if (itemsOf("scenes").size() > 1)
        ignored.emplace_back("scenes other than the default");
    if (!ignored.empty())
        job.warn(fmt::format("{}: ignored its {:.200}", name, fmt::to_string(fmt::join(ignored, ", "))));
}

/// Refuses a kernel, projection or colour space that would be drawn wrongly. Returns whether colours are
/// linear.
bool checkSplatExtension(const Json& extension) {
    const auto valueOf = [&](const std::string& key, std::initializer_list<std::string_view> known) {
        const std::string value = extension.has(key) ? extension[key].text() : std::string(*known.begin());
        if (std::ranges::count(known, value) == 0)
            extension[key].refuse(fmt::format("is {:?}; only {:?} can be drawn", value, *known.begin()),
                                  ErrorKind::unsupported);
        return value;
    };
    valueOf("kernel", {"ellipse"});
    valueOf("projection", {"perspective"});
    // The names in capitals are those of a draft.
    const std::string space =
        valueOf("colorSpace", {"srgb_rec709_display", "lin_rec709_display", "BT.709-sRGB", "BT.709"});
    return space.starts_with("lin_");
}

/// Returns whether more than the odd value is below 0, which no scale or opacity can be.
bool hasNegatives(const Accessor& accessor) {
    if (accessor.count() == 0)
        return false;
    const std::vector<float> values = accessor.read(0, std::min(accessor.count(), kFirstItems));
    return 1000 * std::ranges::count_if(values, [](float value) { return value < -1e-3F; }) >
           std::ssize(values);
}

/// The first release of the extension stored scales as logarithms, under the same name, and some tools store
/// opacities as logits too. All primitives of a file are taken to do the same.
struct Encoding {
    bool scalesAreLogs = false;
    bool opacitiesAreLogits = false;
};

/// Holds the plain accessors of a primitive's splats.
struct Attributes {
    Accessor position, rotation, scale;

    /// Early drafts have COLOR_0 in place of opacity and band 0.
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
    PrimitiveReader(Attributes attributes, const Encoding& encoding)
        : ParallelReader({attributes.position.count(), attributes.shDegree}),
          attributes_(std::move(attributes)), encoding_(encoding) {}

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
        forEach(attributes_.scale, [&](Splat& splat, const float* v) {
            for (int axis = 0; axis < 3; ++axis)
                splat.logScale[axis] = encoding_.scalesAreLogs ? v[axis] : rounded::log(v[axis]);
        });
        if (attributes_.rgba) {
            forEach(*attributes_.rgba, [](Splat& splat, const float* v) {
                splat.dc = {dcFromColour(v[0]), dcFromColour(v[1]), dcFromColour(v[2])};
                splat.opacity = v[3];
            });
        } else {
            forEach(*attributes_.dc, [](Splat& splat, const float* v) { splat.dc = {v[0], v[1], v[2]}; });
            forEach(*attributes_.opacity, [&](Splat& splat, const float* v) {
                splat.opacity = encoding_.opacitiesAreLogits ? sigmoid(*v) : *v;
            });
        }
        for (std::size_t k = 0; k < attributes_.sh.size(); ++k)
            forEach(attributes_.sh[k], [&](Splat& splat, const float* v) {
                std::copy_n(v, 3, &block.shOf(&splat - block.items.data())[3 * k]);
            });
    }

    Attributes attributes_;
    Encoding encoding_;
};

/// Reads the splats that a primitive's indices pick. They may come in any order, so all are held in memory.
class IndexedReader final : public ParallelReader {
public:
    IndexedReader(std::unique_ptr<SplatReader> all, Accessor indices, std::string place)
        : ParallelReader(all->header()), unread_(std::move(all)), indices_(std::move(indices)),
          place_(std::move(place)) {
        header_.maxCount = indices_.count();
    }

private:
    void fetch(std::uint64_t /*first*/, std::size_t /*count*/) override {
        if (unread_)
            all_ = readAll(*std::exchange(unread_, nullptr), {});
    }

    void decode(const SplatBlock& block) const override {
        const std::vector<std::uint32_t> indices = indices_.readIndices(block.first, block.items.size());
        for (std::size_t i = 0; i < indices.size(); ++i) {
            if (indices[i] >= all_.size())
                fail(ErrorKind::corrupt, "{} names splat {} of {}", place_, indices[i], all_.size());
            block.items[i] = all_.items[indices[i]];
            std::ranges::copy(all_.shOf(indices[i]), block.shOf(i).begin());
        }
    }

    std::unique_ptr<SplatReader> unread_;
    Splats all_;
    Accessor indices_;
    std::string place_;
};

/// Returns the attributes that are the application's own, such as labels.
std::vector<std::string> unreadAttributes(const Json& attributes) {
    std::vector<std::string> names = attributes.keys();
    std::erase_if(names, [](const std::string& name) {
        return name == "POSITION" || name == "COLOR_0" || name == "_ROTATION" || name == "_SCALE" ||
               name == "_OPACITY" || name.starts_with(kExtension);
    });
    return names;
}

/// Sets the credits, and what Stipple's writer has noted. Returns the turn that undoes its standing upright.
Transform interpretAsset(const Json& asset, Capture& capture) {
    capture.up = kUsualUp;
    addCredits(asset, capture);
    const auto extras = asset.find("extras");
    const auto own = extras && extras->isObject() ? extras->find(kOwnExtras) : std::nullopt;
    if (!own)
        return {};
    interpretComments((*own)["comments"].texts(), capture);
    if (!(*own)["stoodUpright"].boolean()) {
        capture.isPosed = capture.up != kUsualUp;
        return {};
    }
    return {toRows(glm::transpose(toGlm(uprightTurn(*capture.up).linear)))};
}

/// Collects the splat primitives of a scene.
class SceneWalk {
public:
    SceneWalk(Document& document, int maxShDegree, Job job)
        : document_(document), name_(document.name()), maxShDegree_(maxShDegree), job_(std::move(job)) {}

    std::vector<StreamPart> partsOfDefaultScene(const Transform& root) {
        std::vector<StreamPart> parts;
        for (const auto& [mesh, transform] : placedMeshes(document_, root))
            for (const StreamPart& part : partsOf(mesh))
                parts.push_back({part.header, part.open, transform});
        if (skipped_ && !parts.empty())
            job_.warn(name_ + ": its meshes that are not splats are left out");
        if (encoding_->scalesAreLogs)
            job_.warn(
                name_ +
                ": has negative scales, so they are read as logarithms, as the extension first had them");
        return parts;
    }

private:
    using Open = std::function<std::unique_ptr<SplatReader>()>;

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
                if (const auto attributes = primitive.find("attributes"))
                    header.capture.unread = unreadAttributes(*attributes);
                parts.push_back({std::move(header), std::move(open)});
            } else {
                skipped_ = true;
            }
        }
        return parts;
    }

    /// The result is empty if the primitive is not splats.
    Open opener(const Json& primitive) {
        const auto extension = extensionOf(primitive, kExtension);
        auto spz = extension ? extensionOf(*extension, kSpzExtension) : std::nullopt;
        if (!spz)
            spz = extensionOf(primitive, kDraftSpzExtension);

        if (!spz && !extension)
            return nullptr;
        const bool isLinear = extension && checkSplatExtension(*extension);

        Open open = spz ? packedOpener(*spz) : plainOpener(primitive["attributes"]);
        if (const auto json = primitive.find("indices")) {
            const Accessor indices = document_.accessor(*json, 1);
            if (!indices.holdsIndices())
                json->refuse("must name an accessor of unsigned integers");
            open = [open, indices, place = json->place()] {
                return std::make_unique<IndexedReader>(open(), indices, place);
            };
        }
        if (isLinear)
            open = [open, name = name_, job = job_] { return encodedAsSrgb(open(), name, job); };
        return open;
    }

    Open packedOpener(const Json& spz) {
        return [bytes = document_.bufferView(spz["bufferView"]), degree = maxShDegree_, job = job_] {
            return openSpzAsStored(bytes, degree, job);
        };
    }

    Open plainOpener(const Json& json) {
        const Attributes attributes = openAttributes(document_, json, maxShDegree_);
        if (judged_++ < kMostJudgedPrimitives) {
            encoding_->scalesAreLogs |= hasNegatives(attributes.scale);
            encoding_->opacitiesAreLogits |= attributes.opacity && hasNegatives(*attributes.opacity);
        }
        return [attributes, encoding = encoding_] {
            return std::make_unique<PrimitiveReader>(attributes, *encoding);
        };
    }

    Document& document_;
    std::string name_;
    int maxShDegree_;
    Job job_;
    std::map<std::size_t, std::vector<StreamPart>> meshes_;
    std::shared_ptr<Encoding> encoding_ = std::make_shared<Encoding>();
    std::size_t judged_ = 0;
    bool skipped_ = false;
};

} // namespace

std::string gltf::shAttributeName(std::size_t index) {
    const auto band = static_cast<std::size_t>(std::sqrt(index));
    return fmt::format("{}:SH_DEGREE_{}_COEF_{}", kExtension, band, index - band * band);
}

std::unique_ptr<SplatReader> openGltf(const ByteSourcePtr& source, const std::optional<Json>& json,
                                      const ReadOptions& options, const Job& job,
                                      const std::optional<Transform>& placement) {
    Document document(source, json);
    checkWhatIsIgnored(document.json(), source->name(), job);
    Capture stated;
    const Transform turnBack = interpretAsset(document.json()["asset"], stated);
    std::vector<StreamPart> parts = SceneWalk(document, options.maxShDegree, job)
                                        .partsOfDefaultScene(placement.value_or(turnBack * kAxisChange));
    if (parts.empty())
        fail(ErrorKind::unsupported, "{}: is glTF with meshes or points only, and no Gaussian splats ({})",
             source->name(), kExtension);
    // SPZ inside glTF has a flag of its own for the model.
    for (StreamPart& part : parts) {
        Capture& capture = part.header.capture;
        capture.model = stated.model == SplatModel::standard ? capture.model : stated.model;
        capture.filterVariance = stated.filterVariance;
        capture.trainingPixel = stated.trainingPixel;
    }
    auto reader = concatenated(std::move(parts), job);
    StreamHeader header = reader->header();
    header.capture.up = stated.up;
    header.capture.view = stated.view;
    header.capture.georeference = stated.georeference;
    header.capture.isPosed = stated.isPosed;
    header.capture.comments = stated.comments;
    return described(std::move(reader), header);
}

} // namespace stipple::inline formats
