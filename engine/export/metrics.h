#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/metrics.h"

namespace cohort {

/// A row a step and a column a name, as RFC 4180 has it. A figure that is missing or not finite is an empty cell.
std::string metricsCsv(const std::map<int64_t, Metrics>& steps);

}  // namespace cohort
