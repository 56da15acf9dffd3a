#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "reward/rational.h"

namespace cohort {

struct FinalNumber {
    std::string text;               ///< What was taken for the answer. Empty if nothing was.
    std::optional<Rational> value;  ///< Empty unless `text` is one plain number.
};

/// What the last \boxed{}, <answer> or #### marks, or else the last number.
FinalNumber finalNumber(std::string_view completion);

/// The same, but a bare formula such as `(1, 2)` or `x + 1` is no number.
FinalNumber goldNumber(std::string_view answer);

}  // namespace cohort
