#pragma once

#include "base/metrics.h"
#include "reward/reward.h"

namespace cohort {

/// A project's rewards. It may own child processes: make, use and destroy it on one thread.
class RewardSet {
public:
    /// Loads Python rewards at once, so that their faults show before any training. `log` gets what they print.
    RewardSet(std::vector<RewardSettings> settings, int64_t seed, std::function<void(std::string)> log,
              const std::stop_token& stop = {});

    std::vector<std::string> names() const;
    std::vector<double> weights() const;
    RewardNeeds needs() const;

    /// Throws bad input if a reward needs a column that the row lacks.
    void check(const Row& row, const DataSettings& data) const;

    /// Unweighted, indexed [completion][reward]. A reward that fails throws an Error: it never counts as 0.
    std::vector<std::vector<Score>> score(std::span<const Completion> completions, const RewardContext& context,
                                          const std::stop_token& stop = {});

    /// The mean of each number that Python rewards gave to `log_metric` since the last call of this.
    Metrics takeMetrics();

    /// Each Python reward's file, and the modules under that file's folder which it imports. Sorted.
    std::vector<std::filesystem::path> sourceFiles() const;

private:
    std::vector<RewardSettings> settings_;
    std::unique_ptr<RewardHost> host_;
    std::vector<std::unique_ptr<Reward>> rewards_;
};

}  // namespace cohort
