#include "kernels/norm.h"

#include "kernels/cpu/rows.h"

namespace cohort {
namespace {

/// A layer norm is an RMS norm of rows whose mean has been taken away.
Tensor centred(NormKind kind, const Tensor& x) {
    return kind == NormKind::Layer ? x - x.mean(-1, true) : x;
}

/// The same for one row, using `spare` if there is anything to take away.
const float* centredRow(NormKind kind, const float* row, float* spare, int64_t width) {
    if (kind != NormKind::Layer) return row;
    cpu::routines().centre(row, spare, width);
    return spare;
}

Tensor inverseRms(const Tensor& x, double epsilon) {
    return (x.square().mean(-1, true) + epsilon).rsqrt();
}

}  // namespace

Tensor reference::normalize(NormKind kind, const Tensor& x, const Tensor& weight, double epsilon) {
    const Tensor rows = centred(kind, atLeastFp32(x));
    return (rows * inverseRms(rows, epsilon) * weight).to(x.scalar_type());
}

Tensor reference::normalizeBackward(NormKind kind, const Tensor& dy, const Tensor& x, const Tensor& weight,
                                    double epsilon) {
    const Tensor rows = centred(kind, atLeastFp32(x));
    const Tensor inverse = inverseRms(rows, epsilon);
    const Tensor unit = rows * inverse;
    const Tensor scaled = atLeastFp32(dy) * weight;
    return centred(kind, (scaled - unit * (scaled * unit).mean(-1, true)) * inverse).to(x.scalar_type());
}

Tensor normalize(NormKind kind, const Tensor& x, const Tensor& weight, double epsilon) {
    if (!cpu::handles(x)) return reference::normalize(kind, x, weight, epsilon);
    Tensor result = x.new_empty(x.sizes());
    const cpu::Matrix in(x);
    const cpu::Matrix out(result);
    const float* scale = weight.const_data_ptr<float>();
    cpu::forEachRow(in, [&](int64_t row) {
        const float* values = centredRow(kind, in[row], out[row], in.width());
        cpu::routines().rmsNorm(values, scale, static_cast<float>(epsilon), out[row], in.width());
    });
    return result;
}

Tensor normalizeBackward(NormKind kind, const Tensor& dy, const Tensor& x, const Tensor& weight, double epsilon) {
    if (!cpu::handles(x)) return reference::normalizeBackward(kind, dy, x, weight, epsilon);
    Tensor result = x.new_empty(x.sizes());
    const cpu::Matrix in(x);
    const cpu::Matrix upstream(dy);
    const cpu::Matrix out(result);
    const float* scale = weight.const_data_ptr<float>();
    cpu::forEachRow(in, [&](int64_t row) {
        const float* values = centredRow(kind, in[row], out[row], in.width());
        cpu::routines().rmsNormBackward(upstream[row], values, scale, static_cast<float>(epsilon), out[row],
                                        in.width());
        centredRow(kind, out[row], out[row], in.width());
    });
    return result;
}

}  // namespace cohort
