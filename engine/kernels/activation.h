#pragma once

#include "base/tensors.h"

namespace cohort {

enum class Activation {
    SwiGlu,  ///< silu(gate) · up, from rows that hold the gates, then the values: the result is half as wide.
    Gelu,
    GeluTanh,
};

Tensor activate(Activation kind, const Tensor& x);
Tensor activateBackward(Activation kind, const Tensor& dy, const Tensor& x);

namespace reference {
Tensor activate(Activation kind, const Tensor& x);
Tensor activateBackward(Activation kind, const Tensor& dy, const Tensor& x);
}  // namespace reference

}  // namespace cohort
