#pragma once

#include <vector>

#include "base/tensors.h"

namespace cohort {

/// The rotary angles of a batch, each [tokens, head size / 2] in fp32.
struct Angles {
    Tensor cos;
    Tensor sin;

    static Angles at(const std::vector<int64_t>& positions, const std::vector<float>& frequencies, c10::Device device);
};

/// A rotation's gradient is the rotation back.
enum class Turn { Forward = 1, Back = -1 };

/// Rotates, in place, every head in the rows of x: element i of a head pairs with element i + head size / 2.
void rotate(const Tensor& x, const Angles& angles, Turn turn);

namespace reference {
void rotate(const Tensor& x, const Angles& angles, Turn turn);
}

}  // namespace cohort
