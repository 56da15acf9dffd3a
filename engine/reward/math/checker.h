#pragma once

#include <string_view>

#include "base/score.h"

namespace cohort::math {

/// 1 if the completion's final answer has the value of `answer`'s, else 0. None if `answer` holds no mathematics.
Score checkAnswer(std::string_view completion, std::string_view answer);

}  // namespace cohort::math
