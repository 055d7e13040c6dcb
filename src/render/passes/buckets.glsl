// Spreads pairs over buckets in their sorted order: by key and, among equal keys, by slot.

#include "frame.glsl"

struct Ruler {
    uvec2 low;
    uint extent; // Along the keys, or along the slots if the keys are all equal.
    bool alongSlots;
};

// `bounds` holds the least key and slot, then the greatest.
Ruler rulerOver(uvec4 bounds) {
    bool alongSlots = bounds.x == bounds.z;
    return Ruler(bounds.xy, alongSlots ? bounds.w - bounds.y : bounds.z - bounds.x, alongSlots);
}

// Returns a value from 0 to the ruler's extent. It never decreases along the sorted order, even for pairs
// outside the bounds.
uint measure(Ruler ruler, uvec2 pair) {
    uvec2 above = max(pair, ruler.low) - ruler.low;
    if (!ruler.alongSlots)
        return min(above.x, ruler.extent);
    return pair.x == ruler.low.x ? min(above.y, ruler.extent) : above.x > 0 ? ruler.extent : 0;
}

uvec4 listOfClass(uint listClass, uint index) {
    return frame.lists.at[frame.listsByClass.at[listClass * totalBins() + index]];
}

bool precedes(uvec2 a, uvec2 b) {
    return a.x < b.x || (a.x == b.x && a.y < b.y);
}
