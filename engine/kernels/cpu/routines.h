#pragma once

#include <cstdint>

// Included by files that are compiled for one instruction set, so it must not pull in inline code that others share.

namespace cohort::cpu {

/// One register-sized piece of a matrix product: c = alpha · a · b, or c += that.
struct Tile {
    int64_t depth;
    const float* a;  ///< tileRows rows of `depth` values.
    int64_t aStride;
    const float* b;  ///< `depth` packed rows, each as wide as the tile.
    float* c;
    int64_t cStride;
    float alpha;
    bool accumulate;
    const char* ahead;  ///< The rows of a that come next, fetched into the cache meanwhile.
    int64_t aheadStride;
    int64_t aheadElementBits;
};

struct SoftmaxSums {
    float max;
    double sum;       ///< Of e = exp((x - max) · scale).
    double weighted;  ///< Of e · log e.
};

/// Rows of equal width, `stride` values apart.
struct Rows {
    float* first;
    int64_t count;
    int64_t width;
    int64_t stride;
};

/// A QuantizedMatrix as plain pointers. Sizes are powers of two.
struct Codes {
    const uint8_t* codes;
    const float* levels;
    const float* scales;
    const uint8_t* scaleCodes;
    const float* scaleLevels;
    float scaleOffset;
    int blockShift;
    int groupShift;
};

/// An activation with `count` outputs. If it is gated, x holds `count` gates, then `count` values.
struct Curve {
    void (*forward)(const float* x, float* out, int64_t count);
    void (*backward)(const float* dy, const float* x, float* dx, int64_t count);
};

/// The inner loops of the CPU kernels, built once for each instruction set from routines_generic.h.
struct Routines {
    const char* name;
    int lanes;
    int tileRows;

    void (*wideTile)(const Tile&);    ///< 2 · lanes columns.
    void (*narrowTile)(const Tile&);  ///< lanes columns.
    void (*widenBf16)(const uint16_t* in, float* out, int64_t count);
    void (*widenFp16)(const uint16_t* in, float* out, int64_t count);
    /// The values from `first` on, counted along the rows.
    void (*decode)(const Codes& in, int64_t first, float* out, int64_t count);
    void (*transpose)(const float* in, int64_t inStride, int64_t rows, int64_t columns, float* out, int64_t outStride);

    /// out[i] = x · rows[i]
    void (*dotRows)(const float* x, const Rows& rows, float* out);
    /// out += Σ weights[i] · rows[i]
    void (*sumRows)(const float* weights, const Rows& rows, float* out);
    /// rows[i] += weights[i] · x
    void (*addToRows)(const float* weights, const float* x, const Rows& rows);
    /// out = exp((x - max x) · scale). May work in place.
    SoftmaxSums (*exponentiate)(const float* x, float scale, float* out, int64_t count);
    void (*scale)(float* x, float factor, int64_t count);

    /// out = x - mean x. May work in place.
    void (*centre)(const float* x, float* out, int64_t count);
    /// Like its backward pass, it may write over x.
    void (*rmsNorm)(const float* x, const float* weight, float epsilon, float* out, int64_t count);
    void (*rmsNormBackward)(const float* dy, const float* x, const float* weight, float epsilon, float* dx,
                            int64_t count);
    Curve swiglu;
    Curve geglu;
    Curve gelu;  ///< The tanh form.
    /// x = cap · tanh(x / cap)
    void (*softCap)(float* x, float cap, int64_t count);
    /// Turns the pairs (x[i], x[half + i]) by the given angles, or back if `direction` is -1.
    void (*rotate)(float* x, const float* cos, const float* sin, float direction, int64_t half);
};

extern const Routines kPortable;
extern const Routines kAvx2;
extern const Routines kAvx512;

}  // namespace cohort::cpu
