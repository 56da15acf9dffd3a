#pragma once

#include <stop_token>

#include "run/records.h"

namespace cohort {

enum class PerToken { Read, Skip };  ///< Log-probabilities, entropy and KL: most of a file's bytes.

/// What readGroups gives, errors included, but several times faster, a line at a time, and open to a stop.
RecordedGroups scanGroups(const std::filesystem::path& file, PerToken values, const std::stop_token& stop);

}  // namespace cohort
