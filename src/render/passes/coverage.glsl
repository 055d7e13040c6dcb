// Finds which of a tile's 32 cells each of 32 splats touches. One thread scan-converts a splat into a mask of
// cells, and the masks are then transposed, so that each thread has the mask of splats for one cell.

#include "tiles.glsl"

const uint kColumns = kTileWidth / kCellWidth;
const uint kRows = kTileHeight / kCellHeight;

uvec2 cellOf(uint bit) {
    return uvec2(bit % kColumns, bit / kColumns);
}

// The sum leaves the nearest integer in the low bits of a float, which is quicker than a conversion.
uint roundedColumns(float share) {
    return floatBitsToUint(fma(clamp(share, 0, 1), float(kColumns), 8388608.0)) % 32;
}

// The splat reaches as far as u^2 + v^2 < radiusSquared, where u = a x + b y + c and v = d y + e.
uint cellsReached(vec4 abce, float d, float radiusSquared) {
    // Spans are measured in widths of the tile, since a clamp to 1 costs nothing.
    float scale = 1 / (abce.x * float(kTileWidth));
    vec2 middle = -scale * abce.zy;
    const float kToCellsEnd = float(kCellWidth - 1) / float(kTileWidth);
    const float kHalfCell = 0.5 / float(kColumns);
    uint cells = 0;
    [[unroll]] for (uint row = 0; row < kRows; ++row) {
        vec2 span;
        // Two lines share a span: that of the wider, grown by as much as the splat leans between them.
        [[unroll]] for (uint line = 0; line < kCellHeight; line += 2) {
            float y = float(row * kCellHeight + line) + 0.5;
            float v = max(abs(d * y + abce.w) - 0.5 * d, 0);
            float room = radiusSquared - v * v;
            // Lines that miss it get a vast negative width. The product is cheaper than a selection.
            float halfWidth = sqrt(abs(room)) - 1e18 * clamp(-1e18 * room, 0, 1) + 0.5 * abs(abce.y);
            vec2 ends = middle.x + y * middle.y + vec2(-halfWidth, halfWidth) * scale;
            span = line == 0 ? ends : vec2(min(span.x, ends.x), max(span.y, ends.y));
        }
        // A span that passes a cell's first pixel reaches that cell, as does one that starts before its last.
        uint skippedLeft = roundedColumns(span.x - kToCellsEnd + kHalfCell);
        uint skippedRight = roundedColumns(1 - span.y - kHalfCell);
        uint wholeRow = (1u << kColumns) - 1 << row * kColumns;
        cells |= wholeRow << skippedLeft & wholeRow >> skippedRight;
    }
    return cells;
}
