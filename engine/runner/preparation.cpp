#include "runner/preparation.h"

#include <algorithm>
#include <limits>
#include <set>

#include "runner/prompt_set.h"

namespace cohort {
namespace {

Split openSplit(Project& project, Dataset::Use use, const JobContext& context) {
    return {openProjectData(project, use, context), use};
}

std::optional<Split> openEvalSplit(Project& project, const Dataset& train, const JobContext& context) {
    if (project.data.evalFraction > 0) return Split{train.complement(), Dataset::Use::Eval};
    return project.data.eval ? std::optional(openSplit(project, Dataset::Use::Eval, context)) : std::nullopt;
}

}  // namespace

Preparation::Preparation(Project given, const JobContext& context)
    : project(std::move(given)),
      train(openSplit(project, Dataset::Use::Train, context)),
      eval(openEvalSplit(project, train.data, context)),
      rewards(
          project.rewards, project.seed, [&context](std::string text) { context.info(std::move(text)); }, context.stop),
      assets(project.model, context),
      config(assets.config()),
      tokenizer(assets.tokenizer()),
      prompter(makePrompter(project, tokenizer)),
      adapter(project, config, context) {
    project.data.autoPromptColumn = project.data.autoAnswerColumn = false;  // Built-in tasks leave the defaults.
    site = chooseSite(project, config, context);
    findUsableRows(context);
    planMemory();
    if (!assets.commit().empty()) project.model.revision = assets.commit();
    auto& rate = project.optimizer.learningRate;
    rate = rate.value_or(autoLearningRate(project.lora.rank > 0));
}

void Preparation::findUsableRows(const JobContext& context) {
    context.activity("Checking the data");
    const auto limit = PromptLimit::of(project, config.contextLimit);
    const auto accept = [&](Split& split, const Row& row, const Prompt& prompt) {
        rewards.check(row, project.data);
        split.usable.push_back(row.index);
        split.longestPrompt = std::max(split.longestPrompt, std::ssize(prompt.tokens));
    };

    std::set<Tokens> heldOut;
    if (eval) {
        forEachUsableRow(eval->data, prompter, limit, context, [&](const Row& row, const Prompt& prompt) {
            accept(*eval, row, prompt);
            heldOut.insert(prompt.tokens);
            return std::ssize(eval->usable) != project.data.maxEvalRows;
        });
    }
    size_t leaked = 0;
    forEachUsableRow(train.data, prompter, limit, context, [&](const Row& row, const Prompt& prompt) {
        accept(train, row, prompt);
        leaked += heldOut.erase(prompt.tokens);
        return true;
    });
    if (leaked > 0) {
        context.warn(concat(leaked, " of the evaluation prompts also occur in ", train.data.name(),
                            ", so eval_reward is not held out"));
    }
}

void Preparation::planMemory() {
    // By the training prompts alone, so that the choice of evaluation data changes no step.
    config.allowFor(train.longestPrompt + project.rollout.maxTokens);
    RunSettings& run = project.run;
    memory.emplace(
        Workload{.model = config,
                 .lora = project.lora,
                 .placement = site.placement,
                 .rollout = project.rollout,
                 .withReference = project.objective.beta != 0,
                 .withEntropy = project.objective.rewardsEntropy(),
                 .longestPrompt = std::max(train.longestPrompt, eval ? eval->longestPrompt : 0),
                 .evalRows = eval ? std::ssize(eval->usable) : 0,
                 .dataBytes = std::ssize(train.data.bytes()) + (project.data.eval ? std::ssize(eval->data.bytes()) : 0),
                 .microBatchTokens = run.microBatchTokens,
                 .cacheTokens = run.cacheTokens,
                 .gradientCheckpointing = project.model.gradientCheckpointing},
        site);
    const Budget& budget = memory->plan.budget;
    run.microBatchTokens = budget.microBatchTokens;
    run.cacheTokens = std::min<int64_t>(budget.cacheTokens, std::numeric_limits<int>::max());
    project.model.gradientCheckpointing = budget.gradientCheckpointing;
}

}  // namespace cohort
