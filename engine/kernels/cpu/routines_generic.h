#pragma once

#include "kernels/cpu/routines.h"
#include "kernels/cpu/simd.h"
#include "kernels/cpu/widening.h"

// The body of Routines, written once over vectors of any width. See routines.h for what each one computes.

namespace cohort::cpu {
// NOLINTBEGIN(misc-definitions-in-headers): each instruction set needs a copy of its own.
namespace {

/// Two vectors of sums a row fill three quarters of the registers.
constexpr int kTileRows = kLanes == 16 ? 12 : 6;

/// Each sum runs over the depth in order, whatever the tile's shape. That is why a row of a product has the same bits
/// in any batch and on any number of threads.
template <int Vectors>
void multiplyTile(const Tile& tile) {
    constexpr int64_t kFetchEvery = 16;
    Floats sums[kTileRows][Vectors] = {};
    const float* b = tile.b;
    const int64_t aStride = tile.aStride;
    for (int64_t start = 0; start < tile.depth; start += kFetchEvery) {
        const char* ahead = tile.ahead + start / 8 * tile.aheadElementBits;
#pragma GCC unroll 12
        for (int row = 0; row < kTileRows; ++row) __builtin_prefetch(ahead + row * tile.aheadStride, 0, 2);

        const float* end = tile.a + (start + kFetchEvery < tile.depth ? start + kFetchEvery : tile.depth);
        for (const float* a = tile.a + start; a < end; ++a, b += static_cast<int64_t>(Vectors) * kLanes) {
            Floats columns[Vectors];
#pragma GCC unroll 2
            for (int64_t v = 0; v < Vectors; ++v) columns[v] = load(b + v * kLanes);
#pragma GCC unroll 12
            for (int row = 0; row < kTileRows; ++row) {
                const Floats factor = splat(a[row * aStride]);
#pragma GCC unroll 2
                for (int v = 0; v < Vectors; ++v) sums[row][v] += factor * columns[v];
            }
        }
    }
    const Tile out = tile;  // A copy, which the stores below cannot alias.
    // Without a branch, so that the compiler fuses every one of these sums, or none.
    static constexpr float kZeros[2 * kLanes] = {};
    const float* base = out.accumulate ? out.c : kZeros;
    const int64_t baseStride = out.accumulate ? out.cStride : 0;
#pragma GCC unroll 12
    for (int row = 0; row < kTileRows; ++row) {
#pragma GCC unroll 2
        for (int64_t v = 0; v < Vectors; ++v) {
            const Floats before = load(base + row * baseStride + v * kLanes);
            store(out.c + row * out.cStride + v * kLanes, before + out.alpha * sums[row][v]);
        }
    }
}

void transpose(const float* in, int64_t inStride, int64_t rows, int64_t columns, float* out, int64_t outStride) {
    const auto oneByOne = [&](int64_t firstRow, int64_t endRow, int64_t firstColumn) {
        for (int64_t column = firstColumn; column < columns; ++column) {
            for (int64_t row = firstRow; row < endRow; ++row)
                out[column * outStride + row] = in[row * inStride + column];
        }
    };
    int64_t row = 0;
    for (; row + 4 <= rows; row += 4) {
        int64_t column = 0;
        for (; column + 4 <= columns; column += 4) {
            const float* from = in + row * inStride + column;
            const auto a = load<Quad>(from);
            const auto b = load<Quad>(from + inStride);
            const auto c = load<Quad>(from + 2 * inStride);
            const auto d = load<Quad>(from + 3 * inStride);
            const Quad abLow = __builtin_shufflevector(a, b, 0, 4, 1, 5);
            const Quad abHigh = __builtin_shufflevector(a, b, 2, 6, 3, 7);
            const Quad cdLow = __builtin_shufflevector(c, d, 0, 4, 1, 5);
            const Quad cdHigh = __builtin_shufflevector(c, d, 2, 6, 3, 7);
            float* to = out + column * outStride + row;
            store(to, __builtin_shufflevector(abLow, cdLow, 0, 1, 4, 5));
            store(to + outStride, __builtin_shufflevector(abLow, cdLow, 2, 3, 6, 7));
            store(to + 2 * outStride, __builtin_shufflevector(abHigh, cdHigh, 0, 1, 4, 5));
            store(to + 3 * outStride, __builtin_shufflevector(abHigh, cdHigh, 2, 3, 6, 7));
        }
        oneByOne(row, row + 4, column);
    }
    oneByOne(row, rows, 0);
}

/// Calls `body.operator()<N>(first)` on fours, then ones, of [0, count): four chains of sums hide each other's latency.
template <typename Body>
COHORT_INLINE void inFours(int64_t count, const Body& body) {
    int64_t first = 0;
    for (; first + 4 <= count; first += 4) body.template operator()<4>(first);
    for (; first < count; ++first) body.template operator()<1>(first);
}

void dotRows(const float* x, const Rows& given, float* out) {
    const Rows rows = given;
    inFours(rows.count, [&]<int Count>(int64_t first) {
        Floats sums[Count] = {};
        sweep(rows.width, [&](auto part) {
            const Floats value = part.get(x);
#pragma GCC unroll 4
            for (int i = 0; i < Count; ++i) sums[i] += value * part.get(rows.first + (first + i) * rows.stride);
        });
#pragma GCC unroll 4
        for (int i = 0; i < Count; ++i) out[first + i] = sumLanes(sums[i]);
    });
}

void sumRows(const float* weights, const Rows& given, float* out) {
    const Rows rows = given;
    inFours(rows.count, [&]<int Count>(int64_t first) {
        Floats factors[Count];
#pragma GCC unroll 4
        for (int i = 0; i < Count; ++i) factors[i] = splat(weights[first + i]);
        sweep(rows.width, [&](auto part) {
            Floats sum = part.get(out);
#pragma GCC unroll 4
            for (int i = 0; i < Count; ++i) sum += factors[i] * part.get(rows.first + (first + i) * rows.stride);
            part.put(out, sum);
        });
    });
}

void addToRows(const float* weights, const float* x, const Rows& given) {
    const Rows rows = given;
    for (int64_t i = 0; i < rows.count; ++i) {
        float* row = rows.first + i * rows.stride;
        const Floats factor = splat(weights[i]);
        sweep(rows.width, [&](auto part) { part.put(row, part.get(row) + factor * part.get(x)); });
    }
}

SoftmaxSums exponentiate(const float* x, float factor, float* out, int64_t count) {
    constexpr float kNothing = -__builtin_huge_valf();
    Floats greatest = splat(kNothing);
    sweep(count, [&](auto part) {
        const Floats value = part.get(x, kNothing);
        greatest = value > greatest ? value : greatest;
    });
    float max = greatest[0];
    for (int lane = 1; lane < kLanes; ++lane) max = greatest[lane] > max ? greatest[lane] : max;

    // Summed in stretches, or the long tail of a vocabulary would vanish beside its likeliest token.
    constexpr int64_t kStretch = 512;
    SoftmaxSums sums{max, 0, 0};
    for (int64_t start = 0; start < count; start += kStretch) {
        Floats sum{};
        Floats weighted{};
        sweep(count - start < kStretch ? count - start : kStretch, [&](auto part) {
            const Floats exponent = (part.get(x + start, kNothing) - max) * factor;
            const Floats value = exponential(exponent);
            part.put(out + start, value);
            sum += value;
            weighted += value > 0 ? value * exponent : Floats{};
        });
        sums.sum += sumLanes(sum);
        sums.weighted += sumLanes(weighted);
    }
    return sums;
}

void scale(float* x, float factor, int64_t count) {
    sweep(count, [&](auto part) { part.put(x, part.get(x) * factor); });
}

void centre(const float* x, float* out, int64_t count) {
    Floats sum{};
    sweep(count, [&](auto part) { sum += part.get(x); });
    const float mean = sumLanes(sum) / static_cast<float>(count);
    sweep(count, [&](auto part) { part.put(out, part.get(x) - mean); });
}

float inverseRms(const float* x, float epsilon, int64_t count) {
    Floats squares{};
    sweep(count, [&](auto part) { squares += part.get(x) * part.get(x); });
    return 1 / __builtin_sqrtf(sumLanes(squares) / static_cast<float>(count) + epsilon);
}

void rmsNorm(const float* x, const float* weight, float epsilon, float* out, int64_t count) {
    const float inverse = inverseRms(x, epsilon, count);
    sweep(count, [&](auto part) { part.put(out, part.get(x) * inverse * part.get(weight)); });
}

void rmsNormBackward(const float* dy, const float* x, const float* weight, float epsilon, float* dx, int64_t count) {
    const float inverse = inverseRms(x, epsilon, count);
    Floats along{};
    sweep(count, [&](auto part) { along += part.get(dy) * part.get(weight) * part.get(x); });
    const float pull = sumLanes(along) * inverse * inverse / static_cast<float>(count);
    sweep(count, [&](auto part) { part.put(dx, (part.get(dy) * part.get(weight) - part.get(x) * pull) * inverse); });
}

void swiglu(const float* gateUp, float* out, int64_t count) {
    sweep(count, [&](auto part) {
        const Floats gate = part.get(gateUp);
        part.put(out, gate / (1 + exponential(-gate)) * part.get(gateUp + count));
    });
}

void swigluBackward(const float* dy, const float* gateUp, float* dGateUp, int64_t count) {
    sweep(count, [&](auto part) {
        const Floats gate = part.get(gateUp);
        const Floats sigmoid = 1 / (1 + exponential(-gate));
        const Floats scaled = part.get(dy) * sigmoid;
        part.put(dGateUp, scaled * part.get(gateUp + count) * (1 + gate * (1 - sigmoid)));
        part.put(dGateUp + count, scaled * gate);
    });
}

// x · (1 + tanh(u)) / 2 is x · sigmoid(2u), with u = √(2/π) · (x + 0.044715 x³).
constexpr float kGeluLinear = 1.5957691216F;
constexpr float kGeluCubic = kGeluLinear * 0.044715F;

COHORT_INLINE Floats geluGate(Floats x) {
    return 1 / (1 + exponential(-x * (kGeluLinear + kGeluCubic * x * x)));
}

void gelu(const float* x, float* out, int64_t count) {
    sweep(count, [&](auto part) { part.put(out, part.get(x) * geluGate(part.get(x))); });
}

COHORT_INLINE Floats geluSlope(Floats x, Floats gate) {
    return gate * (1 + x * (1 - gate) * (kGeluLinear + 3 * kGeluCubic * x * x));
}

void geluBackward(const float* dy, const float* x, float* dx, int64_t count) {
    sweep(count, [&](auto part) { part.put(dx, part.get(dy) * geluSlope(part.get(x), geluGate(part.get(x)))); });
}

void geglu(const float* gateUp, float* out, int64_t count) {
    sweep(count, [&](auto part) {
        const Floats x = part.get(gateUp);
        part.put(out, x * geluGate(x) * part.get(gateUp + count));
    });
}

void gegluBackward(const float* dy, const float* gateUp, float* dGateUp, int64_t count) {
    sweep(count, [&](auto part) {
        const Floats x = part.get(gateUp);
        const Floats gate = geluGate(x);
        part.put(dGateUp, part.get(dy) * part.get(gateUp + count) * geluSlope(x, gate));
        part.put(dGateUp + count, part.get(dy) * x * gate);
    });
}

void softCap(float* x, float cap, int64_t count) {
    sweep(count, [&](auto part) {
        const Floats grown = exponential(part.get(x) * (2 / cap));
        part.put(x, (grown - 1) / (grown + 1) * cap);
    });
}

void rotate(float* x, const float* cos, const float* sin, float direction, int64_t half) {
    sweep(half, [&](auto part) {
        const Floats first = part.get(x);
        const Floats second = part.get(x + half);
        const Floats turn = part.get(sin) * direction;
        part.put(x, first * part.get(cos) - second * turn);
        part.put(x + half, second * part.get(cos) + first * turn);
    });
}

constexpr Routines routinesNamed(const char* name) {
    return {.name = name,
            .lanes = kLanes,
            .tileRows = kTileRows,
            .wideTile = multiplyTile<2>,
            .narrowTile = multiplyTile<1>,
            .widenBf16 = widenBf16,
            .widenFp16 = widenFp16,
            .decode = decode,
            .transpose = transpose,
            .dotRows = dotRows,
            .sumRows = sumRows,
            .addToRows = addToRows,
            .exponentiate = exponentiate,
            .scale = scale,
            .centre = centre,
            .rmsNorm = rmsNorm,
            .rmsNormBackward = rmsNormBackward,
            .swiglu = {swiglu, swigluBackward},
            .geglu = {geglu, gegluBackward},
            .gelu = {gelu, geluBackward},
            .softCap = softCap,
            .rotate = rotate};
}

}  // namespace
// NOLINTEND(misc-definitions-in-headers)
}  // namespace cohort::cpu
