#include "inputs/reward/reward.h"

#include "inputs/text/messages.h"

namespace cohort {

Json Completion::prompt() const {
    return episode != nullptr ? withOpeningText(row->prompt, episode->opening) : row->prompt;
}

Json pythonSample(const Completion& completion) {
    const Row& row = *completion.row;
    Json sample{{"prompt", completion.prompt()},
                {"text", completion.text},
                {"tokens", completion.tokens},
                {"answer", row.answerValue},
                {"columns", row.columns},
                {"types", row.pythonTypes},
                {"where", row.where}};
    if (completion.episode != nullptr) sample["messages"] = completion.episode->messages;
    return sample;
}

Json RewardContext::trainerState() const {
    return {{"global_step", step},
            {"max_steps", maxSteps},
            {"epoch", epoch},
            {"num_train_epochs", epochs},
            {"num_input_tokens_seen", tokensSeen},
            {"train_batch_size", samplesPerStep},
            {"eval_steps", evalEvery},
            {"save_steps", checkpointEvery}};
}

std::vector<Score> SimpleReward::score(std::span<const Completion> completions, const RewardContext& /*context*/,
                                       const std::stop_token& stop) {
    std::vector<Score> scores;
    scores.reserve(completions.size());
    for (const auto& completion : completions) {
        throwIfStopped(stop);
        scores.push_back(scoreOne(completion));
    }
    return scores;
}

void requireAnswerColumn(const Row& row, const DataSettings& data, const std::string& rewardName, bool takesLists) {
    if (row.answer && (takesLists || !row.hasSeveralAnswers)) return;
    const std::string hint = "set data.answer_column, which the reward " + inQuotes(rewardName) + " reads";
    const auto column = row.columns.find(data.answerColumn);
    if (column == row.columns.end()) throw missingColumn(row, data.answerColumn, hint);
    if (column->is_null()) return;
    const std::string inner = column->empty() ? "" : column->is_object() ? column->begin().key() : "0";
    throw badInput(row.where,
                   concat("the column ", inQuotes(data.answerColumn), " holds a JSON ", column->type_name(),
                          ", not text or a number"),
                   inner.empty() ? hint : concat(hint, ", to a part such as ", data.answerColumn, '.', inner));
}

}  // namespace cohort
