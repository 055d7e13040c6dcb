#pragma once

// Include before Highway. Code built for several instruction sets keeps to those worth their compile time and
// with vectors of a known size, and fuses no multiply-adds, so that all of them give the same bits.

#define HWY_DISABLED_TARGETS                                                                                 \
    (HWY_SSSE3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
