#include "workflow/session/frozen_policy.h"

#include <algorithm>

#include "core/system/memory/host_memory.h"
#include "core/train/out_of_memory.h"
#include "core/train/state/state_files.h"
#include "core/train/step_samples.h"
#include "workflow/session/saved_policy.h"

namespace cohort {

FrozenPolicy::FrozenPolicy(Preparation& prepared, const std::optional<std::filesystem::path>& checkpoint,
                           int64_t scheduleSteps, const JobContext& context)
    : prepared_(prepared),
      context_(context),
      scheduleSteps_(scheduleSteps),
      progress_(checkpoint ? readTrainerState(*checkpoint) : TrainerState()),
      // The sequence length comes from the training prompts, as it does for the trainer's model.
      model_(loadPolicy(prepared.project, prepared.assets, checkpoint, prepared.longestSequence(), context)) {
    releaseFreedMemory();
}

void FrozenPolicy::complete(const Split& split, std::span<const int64_t> indices, const Options& options,
                            const std::function<void(const Group&)>& onGroup) {
    // The random numbers depend on the chunk size. It is fixed, so that runs with different batch sizes share them.
    constexpr size_t kSamplesPerChunk = 256;
    const size_t chunkSize = std::max<size_t>(kSamplesPerChunk / options.samples, 1);
    RolloutSettings settings = prepared_.project.rollout;
    settings.groupSize = options.samples;
    const Sampler sampler(model_, settings, vocabularyOf(prepared_.tokenizer, prepared_.prompter.endTokens()));
    const BatchLimits& batchLimits = prepared_.memory->plan.limits;
    Prompts prompts = promptsOf(prepared_, split);
    prompts.episodes = Scoring::of(prepared_, split, scheduleSteps_, context_.stop).episodesAt(progress_);
    const RewardStates states = prepared_.rewards.states();

    for (size_t first = 0; first < indices.size(); first += chunkSize) {
        throwIfStopped(context_.stop);
        const size_t end = std::min(first + chunkSize, indices.size());
        context_.activity(concat(options.activity, ": prompts ", first + 1, " to ", end, " of ", indices.size()));
        std::vector<Group> groups;
        for (size_t i = first; i < end; ++i) groups.push_back(prompts.group(indices[i]));
        retryOnOutOfMemory({}, "sampling", batchLimits.cacheTokens, backoff_, [&] {
            const SamplerLimits limits = batchLimits.samplerLimits(backoff_);
            const auto episodes = prompts.startEpisodes(groups, static_cast<int64_t>(first));
            if (options.key) {
                sampler.sample(groups, options.key->with(first), limits, context_.stop, nullptr, 0, episodes.get());
            } else {
                sampler.greedy(groups, limits, context_.stop, episodes.get());
            }
        });
        score(split, groups, options.samples);
        for (const Group& group : groups) onGroup(group);
    }
    prepared_.rewards.setStates(states);  // The next model starts from the same reward state.
}

void FrozenPolicy::score(const Split& split, std::span<Group> groups, int samples) {
    // Scores in batches of one step's size, because reward timeouts are chosen for that size.
    const RolloutSettings& rollout = prepared_.project.rollout;
    const size_t chunkSize = std::max<int64_t>(int64_t{rollout.promptsPerStep} * rollout.groupSize / samples, 1);
    for (size_t first = 0; first < groups.size(); first += chunkSize) {
        const auto chunk = groups.subspan(first, std::min(chunkSize, groups.size() - first));
        std::vector<Group> batch(std::make_move_iterator(chunk.begin()), std::make_move_iterator(chunk.end()));
        Scoring::of(prepared_, split, scheduleSteps_, context_.stop).rewardFn()(batch, progress_);
        ++progress_.round;  // Gives each batch its own random numbers in the rewards.
        std::move(batch.begin(), batch.end(), chunk.begin());
    }
    assignRewards(groups, prepared_.rewards.weights());
}

}  // namespace cohort
