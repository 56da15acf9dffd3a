#include "workflow/session/signal_check.h"

#include "workflow/session/frozen_policy.h"

namespace cohort {

SignalReport measureLearningSignal(Preparation& prepared, int groups, const JobContext& context) {
    constexpr int kMaxGroups = 1'000'000;
    if (groups < 1 || groups > kMaxGroups) {
        throw badInput("--sample", concat(groups, " is out of range"), concat("use 1 to ", kMaxGroups));
    }
    const Project& project = prepared.project;
    if (project.rewards.empty()) throw badInput("--sample", "the project has no rewards", "leave it out");
    const auto seed = static_cast<uint64_t>(project.seed);
    // No prompt repeats until every prompt has been used.
    const auto order = RandomKey(seed, Purpose::Shuffle).with("plan").permutation(std::ssize(prepared.train.usable));
    std::vector<int64_t> indices(groups);
    for (size_t i = 0; i < indices.size(); ++i) indices[i] = order[i % order.size()];

    SignalReport report;
    report.decidingRewards = decidingRewards(project.rewards);
    FrozenPolicy(prepared, std::nullopt, project.totalSteps(), context)
        .complete(prepared.train, indices,
                  {project.rollout.groupSize, RandomKey(seed, Purpose::Sampling).with("plan"), "Sampling"},
                  [&](const Group& group) { report.add(group, project.objective.maskTruncated); });
    return report;
}

}  // namespace cohort
