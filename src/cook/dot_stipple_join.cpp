#include "cook/dot_stipple_join.hpp"

#include "cook/partition.hpp"
#include "cook/tree_builder.hpp"
#include "core/bake.hpp"
#include "core/math.hpp"
#include "core/parallel.hpp"
#include "core/quantile.hpp"
#include "formats/detect.hpp"
#include "formats/dot_stipple/writer.hpp"
#include "formats/scene/scene.hpp"

#include <algorithm>
#include <deque>
#include <map>

namespace stipple::inline cooking {
namespace {

using namespace dot_stipple;

/// At most this many parts are kept open, which leaves most of a process's usual 1,024 descriptors to others.
constexpr std::size_t kMostOpenParts = 256;

struct PartFile {
    ByteSourcePtr open(const Job& job) const { return bytes ? bytes : detectSource(path, job).bytes; }

    std::string path;
    ByteSourcePtr bytes;
    File file;
    StoredTree tree;
};

bool isOnlyMoved(const SceneFileEntity& entity) {
    return (entity.transform * entity.splatToEntity).linear == Transform{}.linear &&
           entity.opacityScale == 1 && entity.exposureOffsetEv == 0;
}

bool isDescribedBy(const StreamHeader& header, const Manifest& part) {
    const Georeference& own = part.capture.georeference;
    const Georeference& common = header.capture.georeference;
    return (own == common || (own.empty() && !common.place)) && !part.capture.clip && !header.capture.clip &&
           part.shDegree == header.shDegree && part.environmentSplats == 0 &&
           part.capture.model == header.capture.model &&
           part.capture.filterVariance == header.capture.filterVariance &&
           part.capture.labels.gain() == header.capture.labels.gain();
}

void place(StoredTree& tree, std::size_t source, const glm::dvec3& shift) {
    const auto move = [&](glm::vec3& point) {
        point = glm::clamp(glm::vec3(glm::dvec3(point) + shift), -kMaxCoordinate, kMaxCoordinate);
    };
    move(tree.record.extent.low);
    move(tree.record.extent.high);
    move(tree.record.shift);
    tree.source = source;
    for (StoredTree& child : tree.children)
        place(child, source, shift);
}

/// Leaves out the nodes that are small only because their part is. They are made anew, over the neighbours
/// too.
void addFullNodes(const StoredTree& tree, std::vector<StoredTree>& nodes) {
    std::size_t below = 0;
    for (const StoredTree& child : tree.children)
        below += child.record.splats;
    if (tree.children.empty() || below >= leastChildSplats(NodeFormat{}.splats))
        nodes.push_back(tree);
    else
        for (const StoredTree& child : tree.children)
            addFullNodes(child, nodes);
}

/// Returns the parents of the parts that `points` lists, as far as those have enough splats for any.
OpenNodes joinRegion(std::span<IndexedPoint> points, const std::function<OpenNode(std::size_t)>& open,
                     TreeBuilder& builder) {
    std::array<OpenNodes, 2> sides;
    if (points.size() == 1) {
        sides[0].push_back(open(points[0].index));
        return builder.gather(std::move(sides[0]));
    }
    const std::size_t half = points.size() / 2;
    splitOff(points, half);
    bothSides(true, [&](std::size_t side) {
        sides[side] = joinRegion(side == 0 ? points.first(half) : points.subspan(half), open, builder);
    });
    return builder.join(std::move(sides[0]), std::move(sides[1]));
}

} // namespace

bool joinDotStipples(const std::vector<std::string>& sources, const StreamHeader& header, TempFile& file,
                     int effort, const Job& job) {
    // Source 0 of a tree is the builder's scratch file, so the parts count from 1.
    std::deque<PartFile> parts;
    std::map<std::string, std::size_t> numbers;
    std::vector<StoredTree> tops;
    std::uint64_t splats = 0;
    for (const std::string& source : sources) {
        for (const SceneFileEntity& entity : splatSceneOf(source, job).entities) {
            if (!isOnlyMoved(entity))
                return false;
            const auto [number, isNew] = numbers.try_emplace(entity.splat, parts.size() + 1);
            if (isNew) {
                const DetectedSource detected = detectSource(entity.splat, job);
                if (detected.format != Format::dotStipple)
                    return false;
                const File opened(*detected.bytes);
                if (!isDescribedBy(header, opened.manifest()))
                    return false;
                parts.push_back({entity.splat, parts.size() < kMostOpenParts ? detected.bytes : nullptr,
                                 opened, std::move(opened.readTrees(*detected.bytes, job)[0])});
            }
            const PartFile& part = parts[number->second - 1];
            const Vec3 origin =
                (entity.transform * entity.splatToEntity).apply(part.file.manifest().capture.origin);
            const glm::dvec3 shift = toGlm(origin) - toGlm(header.capture.origin);
            // Floats may be too coarse at such a distance, and only reading the splats can tell.
            if (originNear(toArray(shift)) != Vec3{})
                return false;
            splats += part.file.manifest().levels[0];
            const std::size_t first = tops.size();
            addFullNodes(part.tree, tops);
            for (StoredTree& top : std::span(tops).subspan(first))
                place(top, number->second, shift);
        }
    }
    if (tops.empty())
        return false;

    std::vector<IndexedPoint> points;
    std::vector<float> trainingPixels;
    for (const StoredTree& top : tops) {
        points.push_back({toArray(top.record.extent.centre()), static_cast<std::uint32_t>(points.size())});
        trainingPixels.push_back(top.record.filterScale[0]);
    }
    StreamHeader stated = header;
    stated.capture.trainingPixel = quantile(std::move(trainingPixels), 0.5);
    TempFile scratch(file.name());
    TreeBuilder builder({.effort = effort, .filterWidth = trainedWidthOf(stated, {})}, scratch, splats, {},
                        job.part(0, 0));

    const auto open = [&](std::size_t top) {
        const PartFile& part = parts[tops[top].source - 1];
        const NodeRecord& record = tops[top].record;
        Splats content =
            part.file.decodeContent(record, part.file.read(*part.open(job), record.content), header.shDegree);
        content.origin = header.capture.origin;
        return OpenNode{std::move(tops[top]), std::move(content)};
    };
    StoredTree tree = builder.finish(joinRegion(points, open, builder));
    inheritFilterScales(tree);

    const auto readContent = [&](const StoredTree& node, std::span<std::uint8_t> into) {
        const Range& range = node.record.content;
        if (node.source == 0) {
            scratch.read(range.offset, into);
            return;
        }
        const PartFile& part = parts[node.source - 1];
        part.open(job)->read(part.file.offsetOf(range), into);
        part.file.check(range, into, "splats");
    };
    write({&tree, 1}, header.shDegree, header.capture, readContent, file, job.part(0, 1, "write"));
    return true;
}

} // namespace stipple::inline cooking
