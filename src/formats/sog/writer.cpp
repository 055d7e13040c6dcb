#include "formats/sog/writer.hpp"

#include "core/curve_order.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "core/splat_arrays.hpp"
#include "formats/detect.hpp"
#include "formats/image/webp_image.hpp"
#include "formats/sog/codebook.hpp"
#include "formats/sog/codec.hpp"
#include "formats/sog/sh_palette.hpp"
#include "formats/splat_streams.hpp"
#include "io/memory.hpp"

#include <nlohmann/json.hpp>

#include <filesystem>

namespace stipple::inline formats {
namespace {

using OrderedJson = nlohmann::ordered_json;

/// This log scale stands for a flat axis, since JSON has no infinity.
constexpr float kLeastLogScale = -30;

/// A section is a group of keys in meta.json, with its images.
struct Section {
    OrderedJson json = OrderedJson::object();
    std::vector<NamedBytes> images;

    void addImage(const char* name, std::span<const Texel> texels, std::size_t width, const Job& job) {
        json["files"].push_back(name);
        images.push_back({name, encodeWebp(texels, width, job)});
    }

    /// Adds an image with a texel for each splat: nearly square, and whole blocks of four by four.
    template <typename TexelOf>
    void addSplatImage(const char* name, std::size_t count, const Job& job, const TexelOf& texelOf) {
        const auto width = 4 * static_cast<std::size_t>(std::ceil(std::sqrt(static_cast<double>(count)) / 4));
        std::vector<Texel> texels((count + 4 * width - 1) / (4 * width) * 4 * width);
        for (std::size_t i = 0; i < texels.size(); ++i)
            texels[i] = texelOf(std::min(i, count - 1));
        addImage(name, texels, width, job);
    }
};

Texel codesOf(const Codebook& codebook, const float* three, std::uint8_t alpha = 255) {
    return {codebook.nearest(three[0]), codebook.nearest(three[1]), codebook.nearest(three[2]), alpha};
}

Section encodePositions(const Splats& splats, const SogOptions& /*options*/, const Job& job) {
    Bounds range;
    for (const Splat& splat : splats.items)
        range.include(Vec3{splat.position[0], splat.position[1], splat.position[2]});
    for (Vec3* corner : {&range.min, &range.max})
        std::ranges::transform(*corner, corner->begin(), sogLogOfPosition);

    std::vector<std::array<std::uint16_t, 3>> steps(splats.size());
    for (int axis = 0; axis < 3; ++axis) {
        const double width = range.max[axis] - range.min[axis];
        for (std::size_t i = 0; i < splats.size() && width > 0; ++i)
            steps[i][axis] = static_cast<std::uint16_t>(std::lrint(
                (sogLogOfPosition(splats.items[i].position[axis]) - range.min[axis]) / width * 65535));
    }
    Section section{{{"mins", range.min}, {"maxs", range.max}}};
    for (const int shift : {0, 8}) {
        section.addSplatImage(shift == 0 ? "means_l.webp" : "means_u.webp", splats.size(), job,
                              [&](std::size_t i) {
                                  const auto byte = [&](int axis) {
                                      return static_cast<std::uint8_t>(steps[i][axis] >> shift);
                                  };
                                  return Texel{byte(0), byte(1), byte(2), 255};
                              });
    }
    return section;
}

Section encodeScales(const Splats& splats, const SogOptions& /*options*/, const Job& job) {
    std::vector<float> values;
    values.reserve(3 * splats.size());
    for (const Splat& splat : splats.items)
        for (const float logScale : splat.logScale)
            values.push_back(std::max(logScale, kLeastLogScale));
    const Codebook codebook(std::move(values), {.favourHigh = 0.1});
    Section section{{{"codebook", codebook.entries()}}};
    section.addSplatImage("scales.webp", splats.size(), job,
                          [&](std::size_t i) { return codesOf(codebook, splats.items[i].logScale.data()); });
    return section;
}

Section encodeRotations(const Splats& splats, const SogOptions& options, const Job& job) {
    const auto encode = options.version < 3 ? sogSmallestThreeOf : sogExponentialMapOf;
    Section section;
    section.addSplatImage("quats.webp", splats.size(), job,
                          [&](std::size_t i) { return encode(splats.items[i].rotation); });
    return section;
}

Section encodeColours(const Splats& splats, const SogOptions& options, const Job& job) {
    std::vector<float> values;
    values.reserve(3 * splats.size());
    for (const Splat& splat : splats.items)
        values.insert(values.end(), splat.dc.begin(), splat.dc.end());
    const Codebook codebook(std::move(values), {});
    Section section{{{"codebook", codebook.entries()}}};
    section.addSplatImage("sh0.webp", splats.size(), job, [&](std::size_t i) {
        const Splat& splat = splats.items[i];
        return codesOf(codebook, splat.dc.data(),
                       options.version < 3 ? roundToByte(255 * splat.opacity)
                                           : sogRootOfOpacity(splat.opacity));
    });
    return section;
}

Section encodeSh(const Splats& splats, const SogOptions& options, const Job& job) {
    const int degree = std::min(splats.shDegree, sogLimits(options.version).maxShDegree);
    if (degree == 0)
        return {};
    const ShPalette palette = findShPalette(splats, degree, job.part(0, 0.9));

    // Steps much finer than the palette's own error would cost bytes and gain nothing.
    const Codebook codebook(palette.entries, {.leastStep = palette.rmsError / 2});
    const std::size_t width = kSogPaletteColumns * shCoefficientCount(degree);
    const std::size_t used = palette.entries.size() / 3;
    std::vector<Texel> texels((used + width - 1) / width * width, Texel{0, 0, 0, 255});
    for (std::size_t i = 0; i < used; ++i)
        texels[i] = codesOf(codebook, &palette.entries[3 * i]);

    Section section{
        {{"count", used / shCoefficientCount(degree)}, {"bands", degree}, {"codebook", codebook.entries()}}};
    section.addImage("shN_centroids.webp", texels, width, job);
    section.addSplatImage("shN_labels.webp", splats.size(), job, [&](std::size_t i) {
        return Texel{static_cast<std::uint8_t>(palette.labels[i]),
                     static_cast<std::uint8_t>(palette.labels[i] >> 8), 0, 255};
    });
    return section;
}

OrderedJson describe(const Splats& splats, const SogOptions& options) {
    OrderedJson meta{
        {"version", options.version}, {"asset", {{"generator", "Stipple"}}}, {"count", splats.size()}};
    if (splats.model != SplatModel::standard)
        meta["model"] = kSogModels[static_cast<int>(splats.model)];
    if (!options.comments.empty())
        meta["comments"] = options.comments;
    if (options.version < 3)
        return meta;
    const float opacity = std::ranges::max(splats.items, {}, &Splat::opacity).opacity;
    if (opacity > 1)
        meta["opacity"]["max"] = sogOpacityFromRoot(sogRootOfOpacity(opacity));
    return meta;
}

Splats readWithinMemory(SplatReader& reader, const std::string& path, const Job& job) {
    Splats splats;
    prepareBatch(splats, reader.header(), 0);
    // Encoding holds the splats twice, and the images besides.
    const std::uint64_t affordable =
        freeMemory() / (3 * sizeof(Splat) + 2 * sizeof(float) * splats.shStride());
    forEachBatch(reader, job, [&](const Splats& batch) {
        if (splats.size() + batch.size() > affordable)
            fail(ErrorKind::limit,
                 "{}: a SOG is made in memory, and what is free holds only {} splats; "
                 "write a Streamed SOG (lod-meta.json) instead, or use --decimate",
                 path, affordable);
        appendSplats(splats, batch);
    });
    return gatherSplats(splats, curveOrder(splats.items));
}

} // namespace

double sogStep(const Bounds& bounds, const std::array<float, 3>& position) {
    double squares = 0;
    for (int axis = 0; axis < 3; ++axis) {
        const double range = sogLogOfPosition(bounds.max[axis]) - sogLogOfPosition(bounds.min[axis]);
        const double step = range / 65535 * (1 + std::abs(position[axis]));
        squares += step * step;
    }
    return std::sqrt(squares / 3);
}

FormatLimits sogLimits(int version) {
    return {.maxShDegree = version < 3 ? 3 : kMaxShDegree,
            .storesComments = true,
            .flagsAntialiasing = true,
            .maxOpacity = version < 3 ? 1 : sogOpacityFromRoot(255),
            .positionStep = sogStep};
}

std::vector<NamedBytes> encodeSog(const Splats& splats, const SogOptions& options, const Job& job) {
    constexpr std::array kKeys{"means", "scales", "quats", "sh0", "shN"};
    constexpr std::array kEncoders{encodePositions, encodeScales, encodeRotations, encodeColours, encodeSh};
    std::array<Section, kKeys.size()> sections;
    parallelTasks(sections.size(), [&](std::size_t i) { sections[i] = kEncoders[i](splats, options, job); });

    OrderedJson meta = describe(splats, options);
    std::vector<NamedBytes> files;
    for (std::size_t i = 0; i < sections.size(); ++i) {
        if (!sections[i].images.empty())
            meta[kKeys[i]] = std::move(sections[i].json);
        std::ranges::move(sections[i].images, std::back_inserter(files));
    }
    const std::string text = meta.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
    files.push_back({"meta.json", Bytes(text.begin(), text.end())});
    job.progress(1);
    return files;
}

void writeSog(SplatReader& reader, OutputSet& outputs, const std::string& path, int version, const Job& job) {
    const Splats splats = readWithinMemory(reader, path, job.part(0, 0.1));
    const auto files =
        encodeSog(splats, {version, commentsOf(reader.header().capture)}, job.part(0.1, 1, "encode"));
    if (hasEnding(path, ".sog")) {
        outputs.add(path, storeInZip(files));
        return;
    }
    for (const NamedBytes& image : std::span(files).first(files.size() - 1))
        outputs.add(std::filesystem::path(path).replace_filename(image.name).string(), image.bytes);
    outputs.add(path, files.back().bytes);
}

} // namespace stipple::inline formats
