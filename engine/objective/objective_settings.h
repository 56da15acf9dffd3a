#pragma once

#include <optional>
#include <string>
#include <vector>

namespace cohort {

struct ObjectiveSettings {
    std::string preset = "none";  ///< Always none once a project is read: the keys below then say it all.
    std::string lossType = "dapo";
    double beta = 0;
    bool biasCorrectedKl = true;  ///< Weigh the KL term by the probability ratio.
    double epsilon = 0.2;
    std::optional<double> epsilonHigh;  ///< Empty: the same as epsilon.
    std::optional<double> delta;
    std::string ratioLevel = "token";    ///< token or sequence
    std::string scaleRewards = "group";  ///< group, batch or none
    std::string aggregation = "sum_then_normalize";
    int numIterations = 1;

    bool maskTruncated = false;
    double topEntropyQuantile = 1;
    std::optional<double> offPolicyThreshold;
    std::optional<double> xdrTau;

    // Three ways to weigh an entropy bonus.
    double entropyCoef = 0;
    double maxentAlpha = 0;
    double policyEntropyCoef = 0;

    double sapoTemperaturePos = 1;
    double sapoTemperatureNeg = 1.05;
    double vespoKPos = 2;
    double vespoLambdaPos = 3;
    double vespoKNeg = 3;
    double vespoLambdaNeg = 2;

    double upperEpsilon() const { return epsilonHigh.value_or(epsilon); }
    bool rewardsEntropy() const { return entropyCoef != 0 || maxentAlpha != 0 || policyEntropyCoef != 0; }
};

/// The values that `lossType` takes.
std::vector<std::string> lossTypes();

}  // namespace cohort
