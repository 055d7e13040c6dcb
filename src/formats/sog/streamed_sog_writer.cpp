#include "formats/sog/streamed_sog_writer.hpp"

#include "formats/sog/codec.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <numeric>

namespace stipple::inline formats {
namespace {

using Document = nlohmann::ordered_json;

/// Returns the point with no more digits than a float has.
Document pointToJson(const Vec3& point) {
    return Document::parse(fmt::format("[{},{},{}]", static_cast<float>(point[0]),
                                       static_cast<float>(point[1]), static_cast<float>(point[2])));
}

Document nodeToJson(const StreamedSogIndex& index, std::uint32_t number) {
    const StreamedSogIndex::Node& node = index.nodes[number];
    Document json{{"bound", {{"min", pointToJson(node.bounds.min)}, {"max", pointToJson(node.bounds.max)}}}};
    for (const std::uint32_t child : node.children)
        json["children"].push_back(nodeToJson(index, child));
    for (const StreamedSogIndex::Level& level : node.levels)
        json["lods"][std::to_string(level.level)] = {
            {"file", level.file}, {"offset", level.run.offset}, {"count", level.run.count}};
    return json;
}

} // namespace

std::string formatStreamedSogIndex(const StreamedSogIndex& index) {
    Document json{{"version", 1},
                  {"asset", {{"generator", "Stipple"}}},
                  {"count", std::reduce(index.counts.begin(), index.counts.end())},
                  {"counts", index.counts},
                  {"lodLevels", index.counts.size()}};
    if (index.capture.model != SplatModel::standard)
        json["model"] = kSogModels[static_cast<int>(index.capture.model)];
    if (const std::vector<std::string> comments = commentsOf(index.capture); !comments.empty())
        json["comments"] = comments;
    if (index.environment)
        json["environment"] = *index.environment;
    json["filenames"] = index.files;
    json["tree"] = nodeToJson(index, 0);
    return json.dump(-1, ' ', false, Document::error_handler_t::replace);
}

} // namespace stipple::inline formats
