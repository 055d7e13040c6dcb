// Finds the draw that filled a slot of the first eye.

#include "frame.glsl"

// Most groups lie within one draw or two, and need no search.
Draw drawHolding(uint group, uint slot) {
    uvec2 first = frame.groupDraws.at[group];
    uint high = frame.groupDraws.at[group + 1].x;
    uint low = first.x;
    if (slot < first.y)
        high = low;
    else
        ++low;
    while (low < high) {
        uint middle = (low + high + 1) / 2;
        if (frame.draws.at[middle].about.y <= slot)
            low = middle;
        else
            high = middle - 1;
    }
    return frame.draws.at[low];
}
