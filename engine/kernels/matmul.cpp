#include "kernels/matmul.h"

#include "kernels/choice.h"
#include "kernels/cuda/operations.h"
#include "kernels/graph.h"

namespace cohort {
namespace {

void checkShapes(const Tensor& out, const Tensor& a, at::IntArrayRef b) {
    TORCH_CHECK(a.size(1) == b[0] && out.size(0) == a.size(0) && out.size(1) == b[1], "cannot multiply ", a.sizes(),
                " by ", b, " into ", out.sizes());
}

}  // namespace

void reference::multiplyInto(const Tensor& out, Into mode, const Tensor& a, const Tensor& b, double alpha) {
    const Tensor matching = b.to(a.scalar_type());
    if (out.scalar_type() == a.scalar_type()) {
        out.addmm_(a, matching, mode == Into::Add ? 1 : 0, alpha);
        return;
    }
    if (mode == Into::Replace) out.zero_();
    out.add_(a.mm(matching), alpha);
}

void multiplyInto(const Tensor& out, Into mode, const Tensor& a, const Tensor& b, double alpha) {
    checkShapes(out, a, b.sizes());
    if (cpu::takes(Kernel::Product, a)) return cpu::multiplyInto(out, mode, a, b, alpha);
    reference::multiplyInto(out, mode, a, b, alpha);
}

void multiplyInto(const Tensor& out, Into mode, const Tensor& a, const QuantizedMatrix& b) {
    checkShapes(out, a, b.sizes());
    if (cuda::takes(Kernel::CodeProduct, a)) return cuda::multiplyByCodes(out, mode, a, b);
    if (cpu::takes(Kernel::CodeProduct, a)) return cpu::multiplyByCodes(out, mode, a, b);
    reference::multiplyInto(out, mode, a, dequantize(b), 1);
}

Tensor matrixProduct(const Tensor& a, const Tensor& b) {
    Tensor out = newRows(a, a.size(0), b.size(1));
    multiplyInto(out, Into::Replace, a, b);
    return out;
}

}  // namespace cohort
