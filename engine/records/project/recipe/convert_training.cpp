// The sampler, the optimizer and the length of the run.
#include <algorithm>

#include "core/base/strings.h"
#include "records/project/recipe/conversion.h"

namespace cohort {
namespace {

void convertSampler(Conversion& recipe) {
    const auto mapFirst = [&](const char* keys, const char* setting) {
        const std::string key = recipe.firstOf(keys);
        if (key.ends_with("top_k") && recipe.number(key) < 0) {
            recipe.mapAs(key, setting, 0);
        } else {
            recipe.map(key, setting);
        }
        recipe.notNeeded(keys, key + " overrides it");
    };
    if (recipe.find("max_completion_length") == nullptr) {
        recipe.set("rollout.max_tokens", 512);
        recipe.unsupported("max_completion_length", "there must be a limit; rollout.max_tokens is 512");
    }
    mapFirst("generation_kwargs.max_new_tokens generation_kwargs.max_tokens max_completion_length",
             "rollout.max_tokens");
    mapFirst("generation_kwargs.min_new_tokens generation_kwargs.min_tokens", "rollout.min_tokens");
    mapFirst("generation_kwargs.top_p top_p", "rollout.top_p");
    mapFirst("generation_kwargs.top_k vllm_top_k top_k", "rollout.top_k");
    mapFirst("generation_kwargs.min_p min_p", "rollout.min_p");
    mapFirst("generation_kwargs.stop generation_kwargs.stop_strings vllm_stop_sequences", "rollout.stop");
    recipe.map("generation_kwargs.stop_token_ids", "rollout.stop_ids");
    recipe.map("temperature", "rollout.temperature");
}

void convertSchedule(Conversion& recipe, const std::string& section) {
    const std::string type = recipe.text("lr_scheduler_type");
    const auto types = scheduleTypes();
    const YamlNode* arguments = recipe.find("lr_scheduler_kwargs");
    const YamlNode* floor =
        arguments != nullptr && arguments->children.size() == 1 ? arguments->find("min_lr_rate") : nullptr;
    if (type == "cosine_with_min_lr" && floor != nullptr && section == "optimizer") {
        double share = 0;
        readSetting({.field = &share, .range = kBelowOne}, *floor, "lr_scheduler_kwargs.min_lr_rate", {});
        recipe.mapAs("lr_scheduler_type", section + ".lr_scheduler_type", "cosine");
        recipe.mapAs("lr_scheduler_kwargs", "optimizer.min_lr_rate", share);
    } else if (type.empty() || std::count(types.begin(), types.end(), type) > 0) {
        recipe.map("lr_scheduler_type", section + ".lr_scheduler_type");
    } else {
        const std::string near = type.starts_with("cosine") ? "cosine" : type == "polynomial" ? "linear" : "constant";
        recipe.set(section + ".lr_scheduler_type", near);
        recipe.unsupported("lr_scheduler_type",
                           concat("the schedule is ", near, near == "constant" ? "" : ", and falls all the way to 0"));
    }

    const double steps = recipe.number("warmup_steps");
    if (type == "constant") {
        recipe.notNeeded("warmup_steps warmup_ratio", "Transformers' constant schedule has no warm-up");
    } else if (steps > 0 || recipe.number("warmup_ratio") <= 0) {
        recipe.map("warmup_steps", section + ".warmup_steps");
        recipe.notNeeded("warmup_ratio", steps > 0 ? "warmup_steps overrides it" : "it is off");
    } else {
        constexpr double kNearlyAll = 1 - 1e-9;  // A value of 1 would mean one step.
        recipe.mapAs("warmup_ratio", section + ".warmup_steps", std::min(recipe.number("warmup_ratio"), kNearlyAll));
        recipe.notNeeded("warmup_steps", "warmup_ratio gives the warm-up");
    }
}

/// The value of `strategy` is steps, epoch or no. An interval below 1 is a fraction of the run.
void convertInterval(Conversion& recipe, const std::string& strategy, const std::string& interval,
                     const std::string& setting) {
    const std::string how = recipe.text(strategy);
    const bool bySteps = how.empty() || how == "steps";
    if (how == "no" || how == "false") {
        recipe.mapAs(strategy, setting, 0);
    } else if (bySteps && recipe.number(interval) >= 1) {
        recipe.map(interval, setting);
    }
    for (const std::string& key : {strategy, interval}) recipe.notNeeded(key, setting + " counts steps");
}

void convertRunLength(Conversion& recipe, const std::string& section) {
    if (recipe.number("max_steps") > 0) {
        recipe.map("max_steps", section + ".steps");
        recipe.notNeeded("num_train_epochs", "max_steps overrides it");
    } else {
        recipe.map("num_train_epochs", section + ".epochs");
        recipe.notNeeded("max_steps", "it is off");
    }
    convertInterval(recipe, "save_strategy", "save_steps", "run.checkpoint_every");
    recipe.map("save_total_limit", "run.keep_checkpoints");
    if (recipe.settings().contains("data.eval") || recipe.project().data.evalFraction > 0)
        convertInterval(recipe, recipe.firstOf("evaluation_strategy eval_strategy"), "eval_steps", "run.eval_every");
    recipe.notNeeded("eval_strategy evaluation_strategy eval_steps", "nothing is evaluated");
}

}  // namespace

void convertTraining(Conversion& recipe) {
    convertSampler(recipe);
    convertOptimizer(recipe, "optimizer");
}

/// `section` takes the learning rate and its schedule.
void convertOptimizer(Conversion& recipe, const std::string& section) {
    recipe.mapInto(section, "learning_rate");
    recipe.mapInto("optimizer", "weight_decay max_grad_norm adam_beta1 adam_beta2 adam_epsilon");
    if (recipe.file.keys.find("max_grad_norm") != nullptr && !recipe.written("max_grad_norm"))
        recipe.set("optimizer.max_grad_norm", 0);
    convertSchedule(recipe, section);
    convertRunLength(recipe, section == "optimizer" ? "run" : section);
    recipe.map("seed", "seed");
    std::string name = recipe.text("run_name");
    std::replace(name.begin(), name.end(), '/', '-');
    if (!name.empty()) recipe.mapAs("run_name", "name", name);
    recipe.notNeeded("run_name", "it is empty");
    const std::string onCpu = recipe.firstOf("no_cuda use_cpu");
    if (recipe.flag(onCpu)) recipe.mapAs(onCpu, "run.device", "cpu");
}

}  // namespace cohort
