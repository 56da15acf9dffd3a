#pragma once

#include <cstdint>
#include <cstring>

// Vectors of COHORT_LANES floats, for the file that builds one instruction set's routines. Everything has internal
// linkage, so the linker can never hand one set's code to another.

namespace cohort::cpu {
// NOLINTBEGIN(misc-definitions-in-headers): each instruction set needs a copy of its own.
namespace {

constexpr int kLanes = COHORT_LANES;

using Floats = float __attribute__((vector_size(kLanes * 4)));
using Ints = int32_t __attribute__((vector_size(kLanes * 4)));
using Quad = float __attribute__((vector_size(16)));

#define COHORT_INLINE inline __attribute__((always_inline))

COHORT_INLINE Floats splat(float value) {
    return value - Floats{};
}

template <typename Vector = Floats>
COHORT_INLINE Vector load(const float* from) {
    Vector value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <typename Vector>
COHORT_INLINE void store(float* to, Vector value) {
    std::memcpy(to, &value, sizeof value);
}

/// A whole vector's worth of an array.
struct Whole {
    int64_t at;
    COHORT_INLINE Floats get(const float* array, float /*fill*/ = 0) const { return load(array + at); }
    COHORT_INLINE void put(float* array, Floats value) const { store(array + at, value); }
};

/// The few values left at the end of an array.
struct Rest {
    int64_t at;
    int64_t count;
    Floats get(const float* array, float fill = 0) const {
        Floats value = splat(fill);
        std::memcpy(&value, array + at, count * sizeof(float));
        return value;
    }
    void put(float* array, Floats value) const { std::memcpy(array + at, &value, count * sizeof(float)); }
};

/// Calls `body(part)` for each Whole and the Rest of [0, count).
template <typename Body>
COHORT_INLINE void sweep(int64_t count, const Body& body) {
    int64_t at = 0;
    for (; at + kLanes <= count; at += kLanes) body(Whole{at});
    if (at < count) body(Rest{at, count - at});
}

COHORT_INLINE float sumLanes(Floats value) {
    const auto* lanes = reinterpret_cast<const float*>(&value);
    auto quad = load<Quad>(lanes);
    for (int i = 4; i < kLanes; i += 4) quad += load<Quad>(lanes + i);
    quad += __builtin_shufflevector(quad, quad, 2, 3, 0, 1);
    return quad[0] + quad[1];
}

constexpr float kLeastExponent = -87;
constexpr float kGreatestExponent = 88;

/// Within 2 units in the last place; exactly 0 below kLeastExponent. exp(x) = 2^n · exp(r), with |r| ≤ ln(2) / 2.
COHORT_INLINE Floats exponential(Floats x) {
    constexpr float kRounder = 0x1.8p23F;  // Adding it leaves the nearest integer in the low bits.
    const Ints vanishes = x < kLeastExponent;
    x = x > kGreatestExponent ? splat(kGreatestExponent) : x;
    const Floats shifted = x * 1.44269504F + kRounder;
    const Floats n = shifted - kRounder;
    const Floats r = x - n * 0x1.62e4p-1F - n * 0x1.7f7d1cp-20F;
    Floats series = r * (1.0F / 5040) + 1.0F / 720;
    series = series * r + 1.0F / 120;
    series = series * r + 1.0F / 24;
    series = series * r + 1.0F / 6;
    series = series * r + 0.5F;
    series = series * r + 1.0F;
    series = series * r + 1.0F;
    const Ints power = ((reinterpret_cast<Ints>(shifted) + 127) & 0xFF) << 23;
    return vanishes ? Floats{} : series * reinterpret_cast<Floats>(power);
}

}  // namespace
// NOLINTEND(misc-definitions-in-headers)
}  // namespace cohort::cpu
