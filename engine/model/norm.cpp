#include "model/norm.h"

namespace cohort {

Norm::Norm(const ModelLoader& loader, const std::string& module, int64_t size)
    : kind_(loader.config.norm),
      epsilon_(loader.config.normEpsilon),
      offset_(loader.config.normOffset),
      weight_(loader.base.vector(module + ".weight", size)),
      bias_(kind_ == NormKind::Layer ? loader.base.vector(module + ".bias", size) : Weight{}) {}

Tensor Norm::forward(const Tensor& x) const {
    Tensor y = normalize(kind_, x, factors(), epsilon_);
    if (bias_.value.defined()) y.add_(bias_.value);
    return y;
}

Tensor Norm::backward(const Tensor& dy, const Tensor& x) const {
    if (weight_.trainable()) {
        const Tensor unit = normalize(kind_, x, weight_.value.new_ones(weight_.value.sizes()), epsilon_);
        weight_.grad.add_((atLeastFp32(dy) * unit).sum(0));
    }
    if (bias_.trainable()) bias_.grad.add_(atLeastFp32(dy).sum(0));
    return normalizeBackward(kind_, dy, x, factors(), epsilon_);
}

}  // namespace cohort
