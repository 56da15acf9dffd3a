#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cohort {

struct ObjectiveSettings {
    std::string lossType = "dapo";
    double beta = 0;
    bool biasCorrectedKl = true;  ///< Weigh the KL term by the probability ratio.
    double epsilon = 0.2;
    std::optional<double> epsilonHigh;   ///< Empty: the same as epsilon.
    std::string scaleRewards = "group";  ///< group, batch or none
    int numIterations = 1;
};

/// The values that `lossType` takes.
std::vector<std::string> lossTypes();

}  // namespace cohort
