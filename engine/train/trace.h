#pragma once

#include <vector>

#include "model/weight.h"
#include "train/step_report.h"

namespace cohort {

StepTrace traceStep(const std::vector<Group>& groups, const std::vector<Weight>& trainable,
                    std::vector<int64_t> microBatches);

}  // namespace cohort
