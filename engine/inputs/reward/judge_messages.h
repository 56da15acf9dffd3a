#pragma once

#include "inputs/reward/reward.h"

// What a judge is asked, and how its reply is read.

namespace cohort {

/// The `messages` and `response_format` of a chat request that scores one completion, or ranks several of one prompt.
Json judgeRequest(const std::string& rubric, std::span<const Completion* const> completions);

/// Reads the judge's message about `count` completions, and returns their scores from 0 to 1. Throws an Error that says
/// what is wrong with it.
std::vector<Score> readVerdict(const std::string& message, size_t count);

}  // namespace cohort
