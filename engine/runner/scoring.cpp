#include "runner/scoring.h"

namespace cohort {

Vocabulary vocabularyOf(const Tokenizer& tokenizer) {
    Vocabulary vocabulary{.endTokens = tokenizer.endTokens()};
    for (TokenId id = 0; id < tokenizer.size(); ++id) vocabulary.tokenBytes.push_back(tokenizer.tokenBytes(id));
    return vocabulary;
}

Prompts promptsOf(const Preparation& prepared, const Split& split) {
    return {std::ssize(split.usable), [&prepared, &split](int64_t index) {
                const Row row = split.data.row(split.usable[index]);
                Prompt prompt = prepared.prompter.build(row.prompt, row.where);
                return Group{row.index, std::move(prompt.tokens), std::move(prompt.text)};
            }};
}

Scorer scorerOf(Preparation& prepared, const Split& split, int64_t scheduleSteps, const std::stop_token& stop,
                RecordedScores* recorded) {
    return [&prepared, &split, scheduleSteps, stop, recorded](std::vector<Group>& groups, const Progress& progress) {
        std::vector<Row> rows;
        rows.reserve(groups.size());  // Completions point into it.
        std::vector<Completion> completions;
        for (Group& group : groups) {
            rows.push_back(split.data.row(group.row));
            for (Sample& sample : group.samples) {
                sample.text = prepared.tokenizer.decode(sample.tokens, /*skipSpecialTokens=*/true);
                completions.push_back({&rows.back(), sample.text, sample.tokens, group.prompt});
            }
        }
        // Rewards see the schedule's length, so that extending a run does not change its earlier steps.
        const RewardContext where{
            .step = progress.step,
            .maxSteps = scheduleSteps,
            .evaluation = split.use == Dataset::Use::Eval,
            .batch = progress.round,
            .epoch = static_cast<double>(progress.promptsDrawn) / static_cast<double>(prepared.train.usable.size())};
        auto scores = recorded != nullptr ? recorded->replay(prepared.rewards, groups, completions, where, stop)
                                          : prepared.rewards.score(completions, where, stop);
        auto next = scores.begin();
        for (Group& group : groups) {
            for (Sample& sample : group.samples) sample.scores = std::move(*next++);
        }
        return prepared.rewards.takeMetrics();
    };
}

}  // namespace cohort
