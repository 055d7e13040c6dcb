#pragma once

#include "formats/splat_reader.hpp"
#include "load/stream_source.hpp"

#include <utility>

namespace stipple::inline loading {

/// A tree while it is being put together.
struct DraftNode {
    Node node;
    std::vector<DraftNode> children;
};

/// Returns the mean outline of a box over all directions, which stands for the surface within it.
double outlineAreaOf(const Extent& extent);

/// Sets a node's spacing and error where a file tells neither, as if its splats were spread over `area`.
void estimateSpacing(Node& node, double area);

/// Returns one node without content over `nodes`, or the node itself if there is only one.
DraftNode groupOf(std::vector<DraftNode> nodes);

/// A source with levels of detail. Each format only says what its nodes are, and how to read their content.
class TreeSource : public StreamSource {
public:
    static std::uint32_t chunksFor(std::uint64_t splats);

    const std::shared_ptr<NodePage>& root() const { return root_; }

    std::uint64_t bytesOf(const Part& part, int steps) const override;
    Extent extentOf(const Part& part) const override { return part.node().extent; }

protected:
    /// A subclass calls one of these two once, after the facts have been set. A draft's extents are grown to
    /// cover its children.
    void setRoot(std::shared_ptr<NodePage> root);
    void setRoot(DraftNode root);

    /// Drains `reader` into chunks of wide records, whose filter scales are those of a capture of its own.
    static void encode(SplatReader& reader, Delivery& delivery, const Job& job);

private:
    std::shared_ptr<NodePage> root_;
};

} // namespace stipple::inline loading
