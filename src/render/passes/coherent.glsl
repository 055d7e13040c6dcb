// Through these arrays threads see what others have written in the same pass, after a memory barrier.

#define COHERENT_ARRAY(Name, Item, alignment)                                                                \
    layout(buffer_reference, buffer_reference_align = alignment) coherent buffer Name {                      \
        Item at[];                                                                                           \
    }

COHERENT_ARRAY(SharedWords, uint, 4);
COHERENT_ARRAY(SharedWords2, uvec2, 8);
COHERENT_ARRAY(SharedFloats2, vec2, 8);
COHERENT_ARRAY(SharedFloats4, vec4, 16);
