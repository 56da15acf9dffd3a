#include "kernels/matmul.h"

#include "kernels/cpu/rows.h"

namespace cohort {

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
    TORCH_CHECK(a.size(1) == b.size(0) && out.size(0) == a.size(0) && out.size(1) == b.size(1), "cannot multiply ",
                a.sizes(), " by ", b.sizes(), " into ", out.sizes());
    (cpu::handles(a) ? cpu::multiplyInto : reference::multiplyInto)(out, mode, a, b, alpha);
}

Tensor matrixProduct(const Tensor& a, const Tensor& b) {
    Tensor out = a.new_empty({a.size(0), b.size(1)});
    multiplyInto(out, Into::Replace, a, b);
    return out;
}

}  // namespace cohort
