// Reads the splats of one tile out of a run of its bin's list, 32 at a time.

#include "tiles.glsl"
#include "votes.glsl"

// The slots wait in a ring, since a step through the list finds any number of them.
struct TileList {
    Words sorted;  // These are the entries by their places.
    uint tileBits; // An entry has these bits if it reaches the tile.
    uint place;    // The next step starts here,
    uvec3 entries; // and these are this thread's part of it, loaded ahead.
    uint end;
    uint found;
    uint taken;
};

void loadAhead(inout TileList list) {
    Words own = Words(offsetAddress(uvec2(list.sorted), 4 * (list.place + threadIndex())));
    int left = int(list.end - list.place - threadIndex());
    [[unroll]] for (uint i = 0; i < kEntriesPerThread; ++i)
        list.entries[i] = int(i * kThreads) < left ? own.at[i * kThreads] : 0;
}

TileList openList(uint begin, uvec2 tile, uvec2 range) {
    TileList list = TileList(sortedEntries(begin), entryOf(0, 1u << tile.x, 1u << tile.y), range.x, uvec3(0),
                             range.y, 0, 0);
    loadAhead(list);
    return list;
}

void stepThrough(inout TileList list) {
    bvec3 reaches;
    [[unroll]] for (uint i = 0; i < kEntriesPerThread; ++i)
        reaches[i] = (list.tileBits & ~list.entries[i]) == 0;
    uvec3 masks = votes(reaches);
    [[unroll]] for (uint i = 0; i < kEntriesPerThread; ++i) {
        uint place = list.found + bitCount(masks[i] & (1u << threadIndex()) - 1);
        if (reaches[i])
            words[place % kRingSlots] = slotIn(list.entries[i]);
        list.found += bitCount(masks[i]);
    }
    list.place += kEntriesPerThread * kThreads;
    // The barrier comes first, or the compiler would hoist the load, and then wait for it to copy its result.
    barrier();
    loadAhead(list);
}

bool needsMore(TileList list) {
    return list.found - list.taken < kThreads && list.place < list.end;
}

// Returns how many splats it took, at most one for each thread. The last thread gets the first of them, and a
// thread without one gets a slot that is safe to read.
uint takeSplats(inout TileList list, out uint slot) {
    // A software driver runs a loop that is tested at its top once more than it needs to.
    if (needsMore(list)) {
        do {
            stepThrough(list);
        } while (needsMore(list));
    }
    uint count = min(list.found - list.taken, kThreads);
    uint rank = kThreads - 1 - threadIndex();
    slot = rank < count ? words[(list.taken + rank) % kRingSlots] : 0;
    list.taken += count;
    return count;
}
