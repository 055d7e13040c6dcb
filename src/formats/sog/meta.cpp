#include "formats/sog/meta.hpp"

#include "core/fail.hpp"
#include "formats/credits.hpp"
#include "formats/foreign.hpp"
#include "formats/image/webp_image.hpp"
#include "formats/sog/codec.hpp"

namespace stipple::inline formats {
namespace {

template <typename Function>
SogMeta::Codebook tabulate(const Function& valueOf) {
    SogMeta::Codebook codebook{};
    for (std::size_t byte = 0; byte < codebook.size(); ++byte)
        codebook[byte] = static_cast<float>(valueOf(static_cast<std::uint8_t>(byte)));
    return codebook;
}

SogMeta::Codebook evenSteps(const Json& min, const Json& max) {
    return tabulate([low = min.number(), high = max.number()](std::uint8_t byte) {
        return std::lerp(low, high, byte / 255.0);
    });
}

/// Returns the values of one channel. Version 1 stores a range, and later ones a codebook.
SogMeta::Codebook parseCodebook(const Json& section, int version, std::size_t channel) {
    if (version == 1) {
        const Json mins = section["mins"], maxs = section["maxs"];
        return mins.isNumber() ? evenSteps(mins, maxs) : evenSteps(mins.at(channel), maxs.at(channel));
    }
    const Json list = section["codebook"];
    return tabulate([&](std::uint8_t byte) -> double {
        if (byte >= list.size())
            return NAN;
        // JSON has no -infinity, so some published codebooks begin with null.
        if (byte == 0 && list.at(0).isNull())
            return list.at(1).number() + (list.at(1).number() - list.at(list.size() - 1).number()) / 255;
        return list.at(byte).isNull() ? NAN : list.at(byte).number();
    });
}

SogMeta::Codebook parseOpacity(const Json& sh0, int version) {
    if (version > 1)
        return tabulate(version == 2 ? unitFromByte : sogOpacityFromRoot);
    return tabulate([logits = parseCodebook(sh0, 1, 3)](std::uint8_t byte) { return sigmoid(logits[byte]); });
}

void addImages(const Json& section, std::size_t count, SogMeta& meta) {
    const Json files = section["files"];
    for (std::size_t i = 0; i < count; ++i)
        meta.images.push_back(files.at(i).relativePath());
}

int shDegreeOfPalette(const ByteSource& palette) {
    const std::size_t width = webpSize(palette).width;
    for (int degree = 1; degree <= kMaxShDegree; ++degree)
        if (width == kSogPaletteColumns * shCoefficientCount(degree))
            return degree;
    fail(ErrorKind::corrupt, "{}: is {} texels wide, which fits no SH degree", palette.name(), width);
}

void parseSh(const Json& section, const ByteSource& source, SogMeta& meta) {
    const auto bands = section.find("bands");
    if (bands && bands->count(kMaxShDegree) == 0)
        return;
    addImages(section, 2, meta);
    meta.header.shDegree = bands ? static_cast<int>(bands->count())
                                 : shDegreeOfPalette(*source.sibling(meta.images[SogMeta::kPalette]));
    meta.sh = parseCodebook(section, meta.version, 0);
    meta.paletteCount = section.countOr("count", UINT64_MAX);
}

} // namespace

void parseSogDescription(const Json& json, Capture& capture) {
    if (const auto comments = json.find("comments"))
        interpretComments(comments->texts(), capture);
    if (const auto asset = json.find("asset"))
        addCredits(*asset, capture);
    // An early draft of version 2 had this flag in place of "model".
    if (const auto flag = json.find("antialias"); flag && flag->boolean())
        capture.model = SplatModel::antialiased;
    if (const auto model = json.find("model")) {
        const std::string name = model->text();
        const auto* const known = std::ranges::find(kSogModels, name);
        if (known == kSogModels.end())
            model->refuse(fmt::format("is {:?}, not \"antialiased\" or \"2dgs\"", name),
                          ErrorKind::unsupported);
        capture.model = static_cast<SplatModel>(known - kSogModels.begin());
    }
    if (json.has("extras"))
        capture.unread.emplace_back("extras");
}

SogMeta parseSogMeta(const Json& json, const ByteSource& source) {
    constexpr std::uint64_t kMaxCount = std::uint64_t{kMaxWebpSide} * kMaxWebpSide;
    if (const auto description = describeForeignIndex(json))
        json.refuse(fmt::format("is {}", *description), ErrorKind::unsupported);
    const std::uint64_t version = json.countOr("version", 1);
    if (version < 1 || version > 3)
        json.refuse(fmt::format("is SOG version {}; versions 1 to 3 can be read", version),
                    ErrorKind::unsupported);
    SogMeta meta{.version = static_cast<int>(version)};

    const Json means = json["means"], scales = json["scales"], sh0 = json["sh0"];
    meta.header.maxCount = (means.has("shape") ? means["shape"].at(0) : json["count"]).count(kMaxCount);
    parseSogDescription(json, meta.header.capture);
    meta.logMin = means["mins"].numbers<3>();
    meta.logMax = means["maxs"].numbers<3>();
    for (std::size_t channel = 0; channel < 3; ++channel) {
        meta.logScale[channel] = parseCodebook(scales, meta.version, channel);
        meta.dc[channel] = parseCodebook(sh0, meta.version, channel);
    }
    meta.opacity = parseOpacity(sh0, meta.version);

    addImages(means, 2, meta);
    for (const Json& section : {scales, json["quats"], sh0})
        addImages(section, 1, meta);
    if (const auto shN = json.find("shN"))
        parseSh(*shN, source, meta);
    if (const auto blind = json.find("blind"))
        for (const Json& texture : blind->items())
            for (const Json& field : texture["fields"].items())
                meta.header.capture.unread.push_back(field["name"].text());
    return meta;
}

} // namespace stipple::inline formats
