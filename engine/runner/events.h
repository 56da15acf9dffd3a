#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/metrics.h"
#include "rollout/group.h"

namespace cohort::event {

/// What the engine is busy with: "Downloading model.safetensors", "Loading weights", "Sampling", "Evaluating"...
struct Activity {
    std::string text;
    int64_t doneBytes = 0;
    int64_t totalBytes = 0;  ///< 0 unless this is a download.
};

struct Message {
    enum class Level { Info, Warning };
    Level level = Level::Info;
    std::string text;
};

struct RunStarted {
    std::filesystem::path folder;
    int64_t stepsDone = 0;
    int64_t totalSteps = 0;
    std::string device;  ///< In words: "CPU, 2 threads, bf16".
    std::vector<std::string> rewardNames;
};

/// The groups that a step or an evaluation sampled and scored. Comes before that step's StepFinished.
struct Completions {
    int64_t step = 0;
    bool evaluation = false;
    std::shared_ptr<const std::vector<Group>> groups;
};

/// One line of metrics.jsonl. Step 0 holds only the evaluation of the untrained model.
struct StepFinished {
    int64_t step = 0;
    int64_t totalSteps = 0;
    Metrics metrics;
    double secondsLeft = 0;
};

/// A line of a command's result, for standard output.
struct Output {
    std::string line;
};

/// Always a job's last event.
struct Finished {
    enum class Outcome { Done, Stopped, Failed, BadInput, Differs };
    Outcome outcome = Outcome::Done;
    std::string message;
};

}  // namespace cohort::event

namespace cohort {

using Event = std::variant<event::Activity, event::Message, event::RunStarted, event::Completions, event::StepFinished,
                           event::Output, event::Finished>;

}  // namespace cohort
