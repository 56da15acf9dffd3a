#pragma once

#include <span>

#include "core/base/metrics.h"
#include "core/rollout/group.h"

namespace cohort {

/// The turns, tool calls and failures of a rollout's episodes. It is empty if the samples are not episodes.
Metrics episodeMetrics(std::span<const Group> groups);

}  // namespace cohort
