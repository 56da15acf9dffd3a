#include "train/progress.h"

#include "base/error.h"

namespace cohort {
namespace {

/// One list of fields serves both directions. Text and reasons are left out: training never reads them.
template <typename SampleType, typename Visit>
void visitSampleFields(SampleType& sample, const Visit& visit) {
    visit("tokens", sample.tokens);
    visit("entropy", sample.entropy);
    visit("advantage", sample.advantage);
    visit("old_logprobs", sample.oldLogprobs);
    visit("reference_logprobs", sample.referenceLogprobs);
}

template <typename ProgressType, typename Visit>
void visitProgressFields(ProgressType& progress, const Visit& visit) {
    visit("step", progress.step);
    visit("prompts_drawn", progress.promptsDrawn);
    visit("tokens_seen", progress.tokensSeen);
    visit("rollout_step", progress.rolloutStep);
}

/// Those that the first checkpoints of format 1 lack.
template <typename ProgressType, typename Visit>
void visitLaterFields(ProgressType& progress, const Visit& visit) {
    visit("loss_scale", progress.lossScale.value);
    visit("steps_at_loss_scale", progress.lossScale.cleanSteps);
    visit("sampling_halvings", progress.halvings.sampling);
    visit("update_halvings", progress.halvings.update);
}

auto fieldWriter(Json& json) {
    return [&json](const char* key, const auto& value) { json[key] = value; };
}

auto fieldReader(const Json& json) {
    return [&json](const char* key, auto& value) { json.at(key).get_to(value); };
}

Json sampleState(const Sample& sample) {
    Json json = {{"stopped", sample.finish == FinishReason::Stop},
                 {"reward", numberOrNull(sample.reward)},
                 {"scores", Json::array()}};
    for (const Score& score : sample.scores) json["scores"].push_back(numberOrNull(score.value));
    visitSampleFields(sample, fieldWriter(json));
    return json;
}

Sample sampleFromState(const Json& json) {
    Sample sample;
    sample.finish = json.at("stopped").get<bool>() ? FinishReason::Stop : FinishReason::Length;
    sample.reward = optionalNumber(json.at("reward"));
    for (const Json& score : json.at("scores")) sample.scores.push_back({optionalNumber(score)});
    visitSampleFields(sample, fieldReader(json));
    return sample;
}

}  // namespace

Json Progress::toJson() const {
    Json json = Json::object();
    visitProgressFields(*this, fieldWriter(json));
    visitLaterFields(*this, fieldWriter(json));
    Json& groups = json["rollout"] = Json::array();
    for (const Group& group : rollout) {
        Json samples = Json::array();
        for (const Sample& sample : group.samples) samples.push_back(sampleState(sample));
        groups.push_back({{"row", group.row}, {"prompt_tokens", group.promptTokens}, {"samples", std::move(samples)}});
    }
    return json;
}

Progress Progress::fromJson(const Json& json, const std::string& where) {
    try {
        Progress progress;
        visitProgressFields(progress, fieldReader(json));
        visitLaterFields(progress, [&](const char* key, auto& value) { value = json.value(key, value); });
        for (const Json& stored : json.at("rollout")) {
            Group group{stored.at("row"), stored.at("prompt_tokens")};
            for (const Json& sample : stored.at("samples")) group.samples.push_back(sampleFromState(sample));
            progress.rollout.push_back(std::move(group));
        }
        return progress;
    } catch (const Json::exception& error) {
        throw badInput(where, concat("not a training state (", error.what(), ")"), "use an earlier checkpoint");
    }
}

}  // namespace cohort
