#pragma once

#include "formats/detect.hpp"
#include "formats/tiles3d/tileset.hpp"
#include "load/tree_source.hpp"

namespace stipple::inline loading {

/// A 3D Tiles tileset. The children of each tile are a page. Only a tile's own file tells how many splats it
/// has, so a page looks at the start of each, unless Stipple wrote the tileset and has noted them.
class TilesetTree final : public TreeSource {
public:
    /// For another program's tileset, the constructor also reads one leaf and assumes that all are like it.
    TilesetTree(const DetectedSource& source, const ReadOptions& options, const Job& job);

    std::uint64_t batchOf(const Part& part, int /*step*/) const override { return part.id; }
    std::vector<Delivery> fetch(std::span<const Slice> slices, const Job& job) override;

    /// Each fetch opens its file anew.
    bool reopen(const Job& /*job*/) override { return false; }

    std::vector<Surfel> sample(const Job& job) override;

private:
    struct Page;
    struct Entry;
    struct Draft;

    tiles3d::OpenFile opener(const Job& job) const;
    void judgeByOneLeaf(int maxShDegree, const Job& job);
    Draft draftOf(const tiles3d::Tile& tile, const Job& job) const;
    std::vector<Draft> draftsOf(std::span<const tiles3d::Tile> tiles, const Job& job) const;
    std::shared_ptr<NodePage> pageOf(std::vector<Draft> drafts, std::shared_ptr<NodePage> parent,
                                     const Job& job);
    std::shared_ptr<NodePage> pageBeneath(NodePage& page, std::uint32_t index, const Job& job);
    std::unique_ptr<SplatReader> open(const tiles3d::Tile& tile, const Job& job) const;

    const std::shared_ptr<const Referrer> referrer_;
    const tiles3d::Tileset tileset_;
    FilterScale filterScale_;
    std::atomic<PartId> nextId_ = 0;
    const std::shared_ptr<std::atomic<std::size_t>> liveNodes_ = std::make_shared<std::atomic<std::size_t>>();
};

} // namespace stipple::inline loading
