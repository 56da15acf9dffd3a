// TRL counts completions per device and micro-batch. Cohort counts prompts per step.
#include <algorithm>
#include <numeric>

#include "core/base/error.h"
#include "records/project/recipe/conversion.h"

namespace cohort {
namespace {

int64_t nearestCount(int64_t total, int64_t each) {
    return std::max<int64_t>((total + each / 2) / each, 1);
}

}  // namespace

void chooseProcesses(Conversion& recipe, int64_t perProcess, int64_t groupSize) {
    RecipeReport& report = recipe.report;
    if (recipe.options.processes) {
        report.processes = *recipe.options.processes;
        report.whyProcesses = "--processes says so";
    } else if (const auto workers = recipe.project().run.workers; workers || recipe.written("num_processes")) {
        report.processes = static_cast<int>(recipe.count("num_processes", workers.value_or(1)));
        report.whyProcesses = "num_processes says so";
        if (recipe.written("num_processes"))
            recipe.mapped("num_processes", recipe.dialect == Dialect::Sft ? "a factor of warm_start.batch_size"
                                                                          : "a factor of rollout.prompts_per_step");
    } else {
        report.processes = static_cast<int>(groupSize / std::gcd(perProcess, groupSize));
        report.whyProcesses = report.processes == 1 ? "the recipe does not say" : "fewer would not give whole groups";
    }
    recipe.notNeeded("num_processes accelerate_config", "run.workers sets the number of processes");
}

void convertBatch(Conversion& recipe) {
    const int64_t perDevice = recipe.count("per_device_train_batch_size", 8);
    const int64_t accumulation = recipe.count("gradient_accumulation_steps");
    const int64_t group = recipe.count("num_generations", 8);
    const bool sized = recipe.written("generation_batch_size");
    const std::string key = sized ? "generation_batch_size" : "steps_per_generation";
    const auto refusal = [&](const std::string& problem, const std::string& hint) {
        return badInput(recipe.file.path.string(), problem + ", which TRL refuses too", hint);
    };
    if (sized && recipe.written("steps_per_generation"))
        throw refusal("generation_batch_size and steps_per_generation are both set", "keep one");
    if (group < 2) throw refusal("num_generations is 1", "use at least 2");

    chooseProcesses(recipe, sized ? group : perDevice * recipe.count(key, accumulation), group);
    const int64_t slice = perDevice * recipe.report.processes;
    const int64_t sampled = sized ? recipe.count(key) : slice * recipe.count(key, accumulation);
    if (sampled % slice != 0 || sampled % group != 0) {
        throw refusal(concat("a rollout of ", sampled, " completions does not divide into ",
                             sampled % slice != 0 ? concat("batches of ", slice) : concat("groups of ", group)),
                      "give the --processes that it was run with");
    }

    const int64_t slices = sampled / slice;
    int64_t passes = recipe.count("num_iterations");
    int64_t perStep = slice * accumulation;
    bool exact = slices % accumulation == 0 && perStep % group == 0;
    if (slices < accumulation && accumulation % (slices * passes) == 0) {
        // Rollouts from the same weights merge into one, and repeating a pass within a step adds nothing.
        if (passes > 1) recipe.notNeeded("num_iterations", "all passes fall within one step, on the same weights");
        perStep /= std::exchange(passes, 1);
        exact = true;
    }
    const int64_t prompts = nearestCount(perStep, group);
    const int64_t updates = nearestCount(sampled, prompts * group);

    recipe.set("rollout.prompts_per_step", prompts);
    recipe.set("rollout.group_size", group);
    const std::string sum = concat("rollout.prompts_per_step: ", prompts, ", from ", perDevice, " × ", accumulation,
                                   " × ", recipe.report.processes, " completions in groups of ", group);
    recipe.mapped("per_device_train_batch_size", sum);
    recipe.mapped("gradient_accumulation_steps", concat("a factor of rollout.prompts_per_step: ", prompts));
    recipe.mapped("num_generations", concat("rollout.group_size: ", group));
    recipe.mapAs("num_iterations", "objective.num_iterations", passes);
    if (recipe.written(key)) recipe.mapAs(key, "objective.updates_per_rollout", updates);
    if (!exact) {
        recipe.unsupported(key, concat("the recipe samples ", sampled, " completions at a time and trains on ", perStep,
                                       " a step; with whole groups and steps, the nearest is ",
                                       updates * prompts * group, " and ", prompts * group));
    }
    if (updates > 1)
        recipe.differs("a rollout is split into steps by whole groups, whereas TRL shuffles its completions");
    if (slices < accumulation && recipe.text("scale_rewards") == "batch")
        recipe.differs("scale_rewards: batch spans the whole step, not each of its rollouts");
}

}  // namespace cohort
