#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "base/random.h"
#include "model/transformer.h"
#include "rollout/group.h"
#include "rollout/rollout_settings.h"

namespace cohort {

/// What the sampler needs to know of the tokenizer.
struct Vocabulary {
    std::vector<std::string> tokenBytes;  ///< By id. Ids beyond these are never sampled.
    Tokens endTokens;
};

/// A rollout's activations, and the rows that hold each prompt and each sample's tokens (all but its last).
struct RolloutRecording {
    Recording activations;
    std::map<const Tokens*, std::vector<int64_t>> rowsOf;
};

/// Bounds on the sampler's memory. More samples than fit are drawn in several waves, from the same random numbers.
struct SamplingRoom {
    int64_t cacheTokens = 0;
    int64_t prefillTokens = 0;
    int64_t samples = 256;  ///< Each needs a row of logits.

    SamplingRoom halved(int times) const { return {cacheTokens >> times, prefillTokens >> times, samples >> times}; }
};

/// Samples groups of completions. A prompt is computed once a wave, its samples share its keys, and a sample that has
/// finished leaves the batch.
class Sampler {
public:
    Sampler(const Transformer& model, RolloutSettings settings, Vocabulary vocabulary);

    int64_t vocabularySize() const { return std::ssize(vocabulary_.tokenBytes); }

    /// Fills each group's samples. The draws for sample s of group g come from `key.with(g).with(s)`.
    void sample(std::vector<Group>& groups, const RandomKey& key, const SamplingRoom& room, const std::stop_token& stop,
                RolloutRecording* recording = nullptr) const;

    /// One completion a group, always taking the likeliest token.
    void greedy(std::vector<Group>& groups, const SamplingRoom& room, const std::stop_token& stop) const;

private:
    class Wave;

    void run(std::vector<Group>& groups, int samples, const std::optional<RandomKey>& key, const SamplingRoom& room,
             const std::stop_token& stop, RolloutRecording* recording) const;

    const Transformer& model_;
    RolloutSettings settings_;
    Vocabulary vocabulary_;
    Tokens stopTokens_;
};

}  // namespace cohort
