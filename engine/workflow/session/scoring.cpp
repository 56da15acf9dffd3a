#include "workflow/session/scoring.h"

#include <array>

#include "inputs/text/messages.h"
#include "workflow/session/live_episodes.h"

namespace cohort {

Vocabulary vocabularyOf(const Tokenizer& tokenizer, Tokens endTokens) {
    Vocabulary vocabulary{.endTokens = std::move(endTokens)};
    for (TokenId id = 0; id < tokenizer.size(); ++id) vocabulary.tokenBytes.push_back(tokenizer.tokenBytes(id));
    return vocabulary;
}

Prompts promptsOf(const Preparation& prepared, const Split& split, const std::stop_token& stop,
                  RecordedScores* recorded) {
    Prompts prompts{std::ssize(split.usable), [&prepared, &split](int64_t index) {
                        const Row row = split.data.row(split.usable[index]);
                        Prompt prompt = prepared.prompter.build(row.prompt, row.where, row.tools);
                        return Group{row.index, std::move(prompt.tokens), std::move(prompt.text)};
                    }};
    const Project& project = prepared.project;
    if (!project.environment.exists()) return prompts;
    prompts.episodes = [&, stop, recorded](std::span<Group> groups, int64_t drawn) -> std::unique_ptr<Episodes> {
        if (recorded != nullptr)
            return recorded->episodes(groups, project.environment.maxConcurrent.value_or(INT32_MAX));
        std::vector<LiveEpisodes::Problem> problems;
        for (const Group& group : groups) {
            // A held-out row has the same seed at every step and in every run, so that results can be compared.
            const int64_t seed = split.use == Dataset::Use::Eval
                                     ? episodeSeed(RandomKey(0, Purpose::Episode).with("eval"), group.row)
                                     : episodeSeed(RandomKey(project.seed, Purpose::Episode), drawn++);
            problems.push_back({split.data.row(group.row), seed});
        }
        return std::make_unique<LiveEpisodes>(prepared.episodes.value(), groups, std::move(problems), stop);
    };
    return prompts;
}

Completion completionOf(const Project& project, const Row& row, const Group& group, const Sample& sample) {
    // A later turn starts with any thought that the template opens, but without a prefill.
    const bool isFirstTurn = sample.lastTurn().size() == sample.tokens.size();
    return {&row, sample.text, sample.tokens,
            isFirstTurn ? prefillOf(row.prompt, project.data.prefill, group.prompt) : prefillOf({}, {}, group.prompt),
            sample.episode ? &*sample.episode : nullptr};
}

void setScores(Sample& sample, std::vector<Score> scores) {
    sample.scores = std::move(scores);
    if (sample.episode && sample.episode->error)
        std::ranges::fill(sample.scores, Score{.reason = *sample.episode->error, .failed = true});
}

RewardFn rewardFnOf(Preparation& prepared, const Split& split, int64_t scheduleSteps, const std::stop_token& stop,
                    RecordedScores* recorded) {
    return [&prepared, &split, scheduleSteps, stop, recorded](std::vector<Group>& groups,
                                                              const TrainerState& progress) {
        std::vector<Row> rows;
        rows.reserve(groups.size());  // Completions point into it.
        std::vector<Completion> completions;
        for (Group& group : groups) {
            rows.push_back(split.data.row(group.row));
            for (Sample& sample : group.samples) {
                sample.text = prepared.prompter.decodeCompletion(sample.lastTurn());
                completions.push_back(completionOf(prepared.project, rows.back(), group, sample));
            }
        }
        // Rewards see the schedule's length, so that extending a run does not change its earlier steps.
        RewardContext rewardContext =
            rewardContextOf(prepared.project, scheduleSteps, std::ssize(prepared.train.usable));
        rewardContext.step = progress.step;
        rewardContext.evaluation = split.use == Dataset::Use::Eval;
        rewardContext.batch = progress.round;
        rewardContext.epoch =
            static_cast<double>(progress.promptsDrawn) / static_cast<double>(prepared.train.usable.size());
        rewardContext.tokensSeen = progress.tokensSeen;
        auto scores = recorded != nullptr ? recorded->replay(prepared.rewards, groups, completions, rewardContext, stop)
                                          : prepared.rewards.score(completions, rewardContext, stop);
        auto next = scores.begin();
        for (Group& group : groups) {
            for (Sample& sample : group.samples) setScores(sample, std::move(*next++));
        }
        return prepared.rewards.takeMetrics();
    };
}

RewardContext rewardContextOf(const Project& project, int64_t scheduleSteps, int64_t trainRows) {
    const int64_t prompts = scheduleSteps * project.rollout.promptsPerStep / project.objective.numIterations;
    return {.maxSteps = scheduleSteps,
            .epochs = (prompts + trainRows - 1) / std::max<int64_t>(trainRows, 1),
            .samplesPerStep = int64_t{project.rollout.promptsPerStep} * project.rollout.groupSize,
            .evalEvery = project.run.evalEvery,
            .checkpointEvery = project.run.checkpointEvery};
}

void tryPythonRewards(Preparation& prepared, const JobContext& context) {
    const Project& project = prepared.project;
    const Row row = prepared.train.data.row(prepared.train.usable.front());
    const std::array<std::string, 2> texts{row.answer.value_or("1"), "I am not sure."};
    std::vector<Completion> completions;
    for (int i = 0; i < project.rollout.groupSize; ++i) {
        const std::string& text = texts.at(i % texts.size());
        completions.push_back({&row, text, prepared.tokenizer.encode(text, /*addSpecialTokens=*/false)});
    }
    const RewardContext start = rewardContextOf(project, project.run.steps, std::ssize(prepared.train.usable));
    for (size_t i = 0; i < project.rewards.size(); ++i) {
        const RewardSettings& reward = project.rewards[i];
        if (reward.type != "python") continue;
        try {
            prepared.rewards.dryRunReward(i, completions, start, context.stop);
        } catch (const Error& error) {
            const std::string problem =
                concat("the reward ", reward.name, " fails on the completions ", inQuotes(texts[0]), " and ",
                       inQuotes(texts[1]), " of ", row.where, ": ", error.what());
            if (!reward.skipsFailures()) throw badInput("", problem);
            context.warn(problem);
        }
    }
}

}  // namespace cohort
