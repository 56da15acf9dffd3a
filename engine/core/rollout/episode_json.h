#pragma once

#include "core/rollout/group.h"

namespace cohort {

/// The keys that an episode adds to a sample in rollout files and checkpoints.
Json episodeJson(const Sample& sample);

/// Reads those keys, if `json` has them. The sample must have its tokens. Throws a Json::exception if they are damaged.
void readEpisode(const Json& json, Sample& sample);

}  // namespace cohort
