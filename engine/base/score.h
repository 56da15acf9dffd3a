#pragma once

#include <optional>
#include <string>

namespace cohort {

/// One reward's verdict on one completion.
struct Score {
    std::optional<double> value;  ///< Empty where the reward does not apply (a Python reward's None).
    std::string reason;
};

}  // namespace cohort
