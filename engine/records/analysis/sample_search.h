#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "records/run/layout.h"

namespace cohort {

/// A sample is a hit if it meets every condition that is set. Ranges include their ends.
struct SampleQuery {
    std::string text;
    bool regex = false;
    bool matchCase = false;
    bool inCompletion = true;
    bool inReasons = true;
    bool inPrompt = true;

    bool training = true;
    bool heldOut = true;
    std::optional<int64_t> firstStep;
    std::optional<int64_t> lastStep;
    std::optional<int64_t> row;
    std::optional<double> minReward;  ///< A sample without a reward matches no range.
    std::optional<double> maxReward;
    std::optional<bool> right;  ///< A sample that no reward judged matches neither value.
    std::optional<bool> cutOff;
    std::string tool;         ///< If it is not empty, only episodes that called this tool match.
    bool failedOnly = false;  ///< A reward, the environment or a tool failed. With `tool`, that one did.

    size_t maxHits = 10'000;

    bool operator==(const SampleQuery&) const = default;
};

/// One matching sample. Its size is bounded, however long the sample is.
struct SampleHit {
    enum class Field { Completion, Reason, Prompt };

    int64_t step = 0;
    bool evaluation = false;
    int group = 0;   ///< The group's index in the file.
    int sample = 0;  ///< The sample's index in the group.
    int64_t row = 0;
    std::optional<double> reward;
    std::optional<bool> right;
    bool cutOff = false;
    bool failed = false;
    int64_t tokens = 0;
    Field field = Field::Completion;  ///< The first field in which the text was found.
    std::string excerpt;              ///< The text of that field around the match.
    std::string matched;              ///< The start of the match.
};

struct SearchProgress {
    int64_t filesDone = 0;
    int64_t files = 0;
    int64_t step = 0;  ///< The step of the last file that was read.
    int64_t hits = 0;
    bool capped = false;  ///< There are more than `maxHits` hits, and the search ended at `step`.
    int64_t damagedFiles = 0;
    std::string firstDamage;
};

/// Receives the hits found since the previous call.
using OnSampleHits = std::function<void(std::vector<SampleHit>, const SearchProgress&)>;

/// Searches a run's rollouts and evaluations in step order, one file at a time. Calls `onHits` about ten times a
/// second, and at the end. Damaged files are counted and skipped. Throws a bad-input error for an invalid pattern.
SearchProgress searchSamples(const RunLayout& run, const SampleQuery& query, const OnSampleHits& onHits,
                             const std::stop_token& stop);

}  // namespace cohort
