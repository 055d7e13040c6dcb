#include "formats/untoldgs/layout.hpp"

#include <algorithm>
#include <cmath>

namespace stipple::inline formats::untoldgs {
namespace {

/// Calls `visit(offset, field)`. The 64-bit fields are misaligned, so the header cannot be copied whole.
template <typename AnyHeader, typename Visitor>
void visitFields(AnyHeader& header, const Visitor& visit) {
    visit(0, header.magic);
    visit(4, header.version);
    visit(8, header.flags);
    visit(12, header.shDegree);
    visit(13, header.coordinateSystem);
    visit(14, header.colorSpace);
    visit(15, header.log2ChunkSplats);
    visit(16, header.splatCount);
    visit(20, header.chunkCount);
    visit(24, header.nodeCount);
    visit(28, header.lodLevels);
    visit(32, header.centreBox);
    visit(56, header.assetBox);
    visit(80, header.meanSquaredSplatExtent);
    visit(84, header.captureExposureEv);
    visit(88, header.captureWhiteBalance);
    visit(100, header.splatToMesh);
    visit(164, header.chunkIndexOffset);
    visit(172, header.nodeTreeOffset);
    visit(180, header.paletteOffset);
    visit(188, header.payloadOffset);
    visit(196, header.fileSize);
    visit(204, header.coarse.indexOffset);
    visit(212, header.coarse.payloadOffset);
    visit(220, header.coarse.recordCount);
    visit(224, header.coarse.levelCount);
    visit(225, header.coarse.ratioLog2);
    visit(227, header.coarse.flags);
}

} // namespace

std::optional<std::array<double, 3>> Header::up() const {
    if (coordinateSystem == kRightDownFront)
        return std::array{0.0, -1.0, 0.0};
    // A cook that turned the capture's +z or -y to +y has stood it upright in the engine's world.
    const float fromX = splatToMesh[1], fromY = splatToMesh[5], fromZ = splatToMesh[9];
    const float along = std::max(-fromY, fromZ);
    if (along > 0 && std::hypot(fromX, fromY, fromZ) < 1.0001F * along)
        return std::array{0.0, 1.0, 0.0};
    return std::nullopt;
}

HeaderBytes packHeader(const Header& header) {
    HeaderBytes bytes{};
    visitFields(header, [&](std::size_t offset, const auto& field) { store(&bytes[offset], field); });
    return bytes;
}

Header unpackHeader(const HeaderBytes& bytes) {
    Header header;
    visitFields(header, [&]<typename T>(std::size_t offset, T& field) { field = load<T>(&bytes[offset]); });
    return header;
}

} // namespace stipple::inline formats::untoldgs
