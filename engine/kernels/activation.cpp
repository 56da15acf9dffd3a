#include "kernels/activation.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/gelu_backward.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/silu_backward.h>

#include "kernels/cpu/rows.h"

namespace cohort {
namespace {

const char* geluForm(Activation kind) {
    return kind == Activation::GeluTanh ? "tanh" : "none";
}

}  // namespace

Tensor reference::activate(Activation kind, const Tensor& x) {
    if (kind != Activation::SwiGlu) return at::gelu(x, geluForm(kind));
    const auto halves = x.chunk(2, -1);
    return at::silu(halves[0]) * halves[1];
}

Tensor reference::activateBackward(Activation kind, const Tensor& dy, const Tensor& x) {
    if (kind != Activation::SwiGlu) return at::gelu_backward(dy, x, geluForm(kind));
    const auto halves = x.chunk(2, -1);
    return at::cat({at::silu_backward(dy * halves[1], halves[0]), dy * at::silu(halves[0])}, -1);
}

Tensor activate(Activation kind, const Tensor& x) {
    if (kind == Activation::Gelu || !cpu::handles(x)) return reference::activate(kind, x);
    const bool gated = kind == Activation::SwiGlu;
    Tensor result = x.new_empty({x.size(0), x.size(1) / (gated ? 2 : 1)});
    const cpu::Matrix in(x);
    const cpu::Matrix out(result);
    const auto routine = gated ? cpu::routines().swiglu : cpu::routines().gelu;
    cpu::forEachRow(in, [&](int64_t row) { routine(in[row], out[row], out.width()); });
    return result;
}

Tensor activateBackward(Activation kind, const Tensor& dy, const Tensor& x) {
    if (kind == Activation::Gelu || !cpu::handles(x)) return reference::activateBackward(kind, dy, x);
    Tensor result = x.new_empty(x.sizes());
    const cpu::Matrix in(x);
    const cpu::Matrix upstream(dy);
    const cpu::Matrix out(result);
    const auto routine = kind == Activation::SwiGlu ? cpu::routines().swigluBackward : cpu::routines().geluBackward;
    cpu::forEachRow(in, [&](int64_t row) { routine(upstream[row], in[row], out[row], upstream.width()); });
    return result;
}

}  // namespace cohort
