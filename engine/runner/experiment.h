#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "data/dataset.h"
#include "project/project.h"
#include "reward/reward_set.h"
#include "run/manifest.h"
#include "runner/model_assets.h"
#include "text/prompter.h"
#include "train/trainer.h"

namespace cohort {

/// A project, loaded: its data, rewards and model behind one trainer. It writes to no run folder.
class Experiment {
public:
    /// Checks what is quick to check first, so that a slip is reported before any download.
    /// `scheduleSteps` is the length of the learning-rate schedule.
    Experiment(Project project, int64_t scheduleSteps, const JobContext& context);

    /// With every `auto` that affects the results replaced by what was chosen.
    const Project& project() const { return project_; }

    /// The manifest of a run that starts now.
    Manifest manifest() const;
    Environment environment() const;
    std::string describeDevice() const;
    const RewardSet& rewards() const { return rewards_; }

    int64_t stepsDone() const { return trainer_->stepsDone(); }
    bool midRollout() const { return trainer_->midRollout(); }
    bool canEvaluate() const { return eval_.has_value(); }

    StepReport step();
    Evaluation evaluate();

    void save(const std::filesystem::path& checkpoint) const;
    void load(const std::filesystem::path& checkpoint) { trainer_->load(checkpoint); }

private:
    struct Split {
        Dataset data;
        Dataset::Use use;
        std::vector<int64_t> usable;  ///< The rows whose prompts fit.
    };

    static Split openSplit(const Project& project, const DataSource& source, Dataset::Use use);
    void findUsableRows();
    void loadTrainer();
    Prompts promptsOf(const Split& split) const;
    Scorer scorerOf(const Split& split);

    Project project_;
    int64_t scheduleSteps_;
    const JobContext& context_;
    Split train_;
    std::optional<Split> eval_;
    RewardSet rewards_;
    ModelAssets assets_;
    ModelConfig config_;
    Tokenizer tokenizer_;
    Prompter prompter_;
    std::string deviceName_;
    std::unique_ptr<Trainer> trainer_;
};

}  // namespace cohort
