#pragma once

#include <memory>

#include "run/manifest.h"
#include "runner/preparation.h"
#include "system/gpu_monitor.h"
#include "train/trainer.h"

namespace cohort {

/// A project, loaded: its data, rewards and model behind one trainer. It writes to no run folder.
class Experiment {
public:
    /// `scheduleSteps` is the length of the learning-rate schedule.
    Experiment(Project project, int64_t scheduleSteps, const JobContext& context);

    /// With every `auto` that affects the results replaced by what was chosen.
    const Project& project() const { return prepared_.project; }

    /// The manifest of a run that starts now.
    Manifest manifest() const;
    Environment environment() const;
    std::string describeDevice() const { return describeSite(prepared_.site, project()); }
    const RewardSet& rewards() const { return prepared_.rewards; }

    int64_t stepsDone() const { return trainer_->stepsDone(); }
    bool midRollout() const { return trainer_->midRollout(); }
    bool canEvaluate() const { return prepared_.eval.has_value(); }

    /// `cut` is how a recorded step was cut for want of memory.
    StepReport step(const std::optional<Halvings>& cut = {});
    Evaluation evaluate();

    void save(const std::filesystem::path& checkpoint) const;
    void load(const std::filesystem::path& checkpoint) { trainer_->load(checkpoint); }

private:
    void loadTrainer();
    Prompts promptsOf(const Split& split) const;
    Scorer scorerOf(const Split& split);

    Preparation prepared_;
    int64_t scheduleSteps_;
    const JobContext& context_;
    std::optional<GpuMonitor> gpuMonitor_;
    std::unique_ptr<Trainer> trainer_;
};

}  // namespace cohort
