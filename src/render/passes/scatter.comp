#version 460
// Copies one short piece of memory.

#include "pass.glsl"

layout(binding = 0) uniform ScatterBlock {
    Scatter scatter;
};

void main() {
    if (groupIndex() >= scatter.pieceCount)
        return;
    Piece piece = scatter.pieces.at[groupIndex()];
    for (uint word = threadIndex(); word < piece.words; word += kThreads)
        Words(piece.to).at[word] = Words(piece.from).at[word];
}
