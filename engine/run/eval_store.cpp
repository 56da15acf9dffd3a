#include "run/eval_store.h"

#include "base/files.h"
#include "base/json.h"
#include "hub/file_hash.h"

namespace cohort {
namespace {

template <typename TallyType, typename Visit>
void visitTallyFields(TallyType& tally, const Visit& visit) {
    visit("scored", tally.scored);
    visit("reward", tally.reward);
    visit("tokens", tally.tokens);
    visit("truncated", tally.truncated);
    visit("judged", tally.judged);
    visit("answers", tally.answers);
    visit("failed", tally.leftOut.failed);
    visit("no_value", tally.leftOut.noValue);
    visit("no_verdict", tally.leftOut.noVerdict);
}

Json tallyJson(const Tally& tally) {
    Json json;
    visitTallyFields(tally, [&](const char* key, const auto& value) { json[key] = value; });
    return json;
}

Tally tallyFromJson(const Json& json) {
    Tally tally;
    visitTallyFields(tally, [&](const char* key, auto& value) { json.at(key).get_to(value); });
    return tally;
}

}  // namespace

std::optional<EvalStore::Entry> EvalStore::read(int64_t step) const {
    try {
        const Json json = readJsonFile(file(step));
        if (json.at("sha256").get<std::string>() != sha256Of(dumpJson(json.at("prompts")))) return std::nullopt;
        Entry entry{json.at("weights").get<std::string>()};
        for (const Json& prompt : json.at("prompts")) {
            entry.results.push_back({prompt.at("row").get<int64_t>(), prompt.at("possible_answers").get<int64_t>(),
                                     tallyFromJson(prompt.at("greedy")), tallyFromJson(prompt.at("sampled"))});
        }
        return entry;
    } catch (const std::exception&) {
        return std::nullopt;  // It can be computed again.
    }
}

void EvalStore::write(int64_t step, const Entry& entry) const {
    Json prompts = Json::array();
    for (const PromptResult& result : entry.results) {
        prompts.push_back({{"row", result.row},
                           {"possible_answers", result.possibleAnswers},
                           {"greedy", tallyJson(result.greedy)},
                           {"sampled", tallyJson(result.sampled)}});
    }
    Json json = {{"weights", entry.weights}, {"sha256", sha256Of(dumpJson(prompts))}};
    json["prompts"] = std::move(prompts);
    createFolders(folder_);
    writeFileAtomically(file(step), dumpJson(json) + '\n');
}

}  // namespace cohort
