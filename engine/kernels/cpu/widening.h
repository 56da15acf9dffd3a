#pragma once

#include "kernels/cpu/routines.h"
#include "kernels/cpu/simd.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

// The routines that turn stored weights into fp32. Part of routines_generic.h.

namespace cohort::cpu {
// NOLINTBEGIN(misc-definitions-in-headers): each instruction set needs a copy of its own.
namespace {

void widenBf16(const uint16_t* __restrict in, float* __restrict out, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) out[i] = __builtin_bit_cast(float, static_cast<uint32_t>(in[i]) << 16U);
}

void widenFp16(const uint16_t* __restrict in, float* __restrict out, int64_t count) {
    int64_t i = 0;
#ifdef __F16C__
    for (; i + 8 <= count; i += 8) {
        _mm256_storeu_ps(out + i, _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(in + i))));
    }
#endif
    for (; i < count; ++i) {
        // In fp32's places, the exponent is 112 too low.
        const uint32_t moved = (in[i] & 0x7FFFU) << 13U;
        const bool finite = (in[i] & 0x7C00U) != 0x7C00U;
        const float size =
            finite ? __builtin_bit_cast(float, moved) * 0x1p112F : __builtin_bit_cast(float, moved | 0x7F800000U);
        out[i] = (in[i] & 0x8000U) != 0 ? -size : size;
    }
}

/// The levels of the kLanes four-bit codes that start at `bytes`.
COHORT_INLINE Floats levelsAt(const float* levels, const uint8_t* bytes) {
    int32_t words[2] = {};
    std::memcpy(words, bytes, kLanes / 2);
    Ints lane{};
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) lane[i] = i;
    const Ints codes = ((lane < 8 ? words[0] + Ints{} : words[1] + Ints{}) >> (((lane & 7) ^ 1) * 4)) & 15;
#if COHORT_LANES == 16 && !defined(__clang__)
    return __builtin_shuffle(load(levels), codes);
#elif COHORT_LANES == 8 && !defined(__clang__)
    return __builtin_shuffle(load(levels), load(levels + 8), codes);
#else
    Floats found{};
    for (int i = 0; i < kLanes; ++i) found[i] = levels[codes[i]];
    return found;
#endif
}

COHORT_INLINE void decodeNibbles(const Codes& in, int64_t at, float scale, float* __restrict out, int64_t count) {
    int64_t i = 0;
    if (at % 2 == 0) {
        for (; i + kLanes <= count; i += kLanes)
            store(out + i, levelsAt(in.levels, in.codes + ((at + i) >> 1)) * scale);
    }
    for (; i < count; ++i) out[i] = in.levels[(in.codes[(at + i) / 2] >> ((at + i) % 2 == 0 ? 4 : 0)) & 15] * scale;
}

COHORT_INLINE void decodeBytes(const Codes& in, int64_t at, float scale, float* __restrict out, int64_t count) {
    const auto* codes = reinterpret_cast<const int8_t*>(in.codes + at);
#pragma omp simd simdlen(COHORT_LANES)
    for (int64_t i = 0; i < count; ++i) out[i] = static_cast<float>(codes[i]) * scale;
}

void decode(const Codes& given, int64_t first, float* out, int64_t count) {
    const Codes in = given;
    const int64_t end = first + count;
    for (int64_t at = first, block = first >> in.blockShift; at < end; at = ++block << in.blockShift) {
        const float scale =
            in.scaleCodes == nullptr
                ? in.scales[block]
                : in.scaleLevels[in.scaleCodes[block]] * in.scales[block >> in.groupShift] + in.scaleOffset;
        const int64_t next = (block + 1) << in.blockShift;
        const int64_t length = (next < end ? next : end) - at;
        if (in.levels != nullptr) {
            decodeNibbles(in, at, scale, out + (at - first), length);
        } else {
            decodeBytes(in, at, scale, out + (at - first), length);
        }
    }
}

}  // namespace
// NOLINTEND(misc-definitions-in-headers)
}  // namespace cohort::cpu
