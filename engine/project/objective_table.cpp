#include "project/objective_table.h"

#include <algorithm>
#include <array>

#include "base/named.h"

namespace cohort {
namespace {

struct ObjectivePreset {
    std::string_view name;
    const char* keys;
};

constexpr std::array kObjectivePresets{
    ObjectivePreset{"none", "{}"},
    ObjectivePreset{"grpo", "{loss_type: grpo, beta: 0.04}"},
    ObjectivePreset{"dr_grpo", "{loss_type: dr_grpo, scale_rewards: none}"},
    ObjectivePreset{"gspo",
                    "{loss_type: grpo, importance_sampling_level: sequence, epsilon: 3e-4, epsilon_high: 4e-4}"},
    ObjectivePreset{"luspo", "{loss_type: luspo, importance_sampling_level: sequence}"},
    ObjectivePreset{"cispo", "{loss_type: cispo, epsilon_high: 5}"},
    ObjectivePreset{"sapo", "{loss_type: sapo}"},
    ObjectivePreset{"vespo", "{loss_type: vespo}"},
    ObjectivePreset{"maxent_entropy", "{loss_type: dr_grpo, scale_rewards: none, maxent_alpha: 0.005}"},
    ObjectivePreset{"xdr_grpo", "{loss_type: dr_grpo, scale_rewards: none, xdr_tau: 0.05}"},
};

std::vector<std::string> presetNames() {
    return namesOf(kObjectivePresets);
}

Setting objectiveRow(ObjectiveSettings& objective, const std::string& name) {
    const std::vector<Setting> rows = objectiveRows(objective);
    return *std::find_if(rows.begin(), rows.end(), [&](const Setting& row) { return row.name() == name; });
}

void applyPreset(ObjectiveSettings& objective, const YamlNode& section) {
    const std::string name = std::exchange(objective.preset, "none");
    const YamlNode keys = parseYaml(findNamed(kObjectivePresets, name, "objective.preset").keys, "objective.preset");
    ObjectiveSettings pure;
    bool tookEffect = false;
    std::vector<std::string> beaten;
    for (const YamlNode& entry : keys.children) {
        const Setting row = objectiveRow(objective, entry.key);
        const Setting pureRow = objectiveRow(pure, entry.key);
        readSetting(pureRow, entry, row.key, {});
        if (section.find(entry.key) == nullptr) {
            readSetting(row, entry, row.key, {});
            tookEffect = true;
        } else if (settingValue(row) != settingValue(pureRow)) {
            beaten.push_back(concat("objective.", entry.key, '=', entry.text));
        }
    }
    // As in a run's project.yaml, which has every key.
    if (tookEffect || beaten.empty()) return;
    throw badInput(section.find("preset")->where,
                   "objective.preset " + name + " would do nothing, since all of its keys are written too",
                   "leave those out, or set " + join(beaten));
}

/// Why a key has no effect beside the others. Empty if it has.
std::string whyUnused(const std::string& name, const ObjectiveSettings& objective) {
    const std::string& type = objective.lossType;
    const bool gated = type == "sapo" || type == "vespo";
    const bool ofAnotherLoss =
        (name.starts_with("sapo_") && type != "sapo") || (name.starts_with("vespo_") && type != "vespo") ||
        ((name == "epsilon" || name == "delta") && (gated || type == "cispo")) || (name == "epsilon_high" && gated) ||
        (name == "importance_sampling_level" && type == "vespo");
    if (ofAnotherLoss) return "objective.loss_type is " + type;
    if (name == "scale_rewards" && objective.aggregation == "normalize_then_sum")
        return "normalize_then_sum does its own scaling";
    if (name == "policy_entropy_coef" && objective.maxentAlpha != 0)
        return "objective.maxent_alpha already weighs the entropy";
    if ((name == "maxent_alpha" || name == "policy_entropy_coef") && objective.entropyCoef != 0) {
        return "objective.entropy_coef already weighs the entropy";
    }
    return {};
}

}  // namespace

// clang-format off
std::vector<Setting> objectiveRows(ObjectiveSettings& objective) {
    return {
        {.key = "objective.preset", .field = &objective.preset,
         .help = "Sets the keys that a [method](objectives.md#presets) needs. Keys that you write beat it.",
         .choices = presetNames()},
        {.key = "objective.loss_type", .field = &objective.lossType,
         .help = "The term for each token, and how those are averaged, as in TRL.",
         .choices = lossTypes()},
        {.key = "objective.beta", .field = &objective.beta,
         .help = "The weight of the KL penalty towards the starting model. 0 needs no reference.", .range = kFromZero,
         .otherNames = {"kl_coef"}},
        {.key = "objective.use_bias_correction_kl", .field = &objective.biasCorrectedKl,
         .help = "Weigh the KL penalty by the probability ratio, which makes its gradient unbiased."},
        {.key = "objective.epsilon", .field = &objective.epsilon,
         .help = "The probability ratio is clipped below at 1 - epsilon.", .range = {0, 1}},
        {.key = "objective.epsilon_high", .field = &objective.epsilonHigh,
         .help = "The ratio is clipped above at 1 + this. `null`: the same as `epsilon`. "
                 "For `cispo` it is the ratio's cap, and `null` is 5.", .range = kFromZero},
        {.key = "objective.delta", .field = &objective.delta,
         .help = "Caps the ratio also where the advantage is negative.", .range = {.low = 1, .excludesLow = true}},
        {.key = "objective.importance_sampling_level", .field = &objective.ratioLevel,
         .help = "`sequence` gives a sample's tokens the geometric mean of their ratios, as in GSPO.",
         .choices = {"token", "sequence"}},
        {.key = "objective.scale_rewards", .field = &objective.scaleRewards,
         .help = "Whose standard deviation divides the advantages.", .choices = {"group", "batch", "none"},
         .spellings = {{"true", "group"}, {"false", "none"}}},
        {.key = "objective.multi_objective_aggregation", .field = &objective.aggregation,
         .help = "Whether rewards are standardised after they are added up, or each before.",
         .choices = {"sum_then_normalize", "normalize_then_sum"}},
        {.key = "objective.num_iterations", .field = &objective.numIterations, .help = "Steps taken on each rollout.",
         .range = kFromOne},
        {.key = "objective.mask_truncated_completions", .field = &objective.maskTruncated,
         .help = "Leave samples that `rollout.max_tokens` cut off out of the loss."},
        {.key = "objective.top_entropy_quantile", .field = &objective.topEntropyQuantile,
         .help = "Only this share of the tokens, those of highest entropy, get the policy term.", .range = {0, 1}},
        {.key = "objective.off_policy_mask_threshold", .field = &objective.offPolicyThreshold,
         .help = "Leave out a sample of negative advantage once its mean log-probability has fallen by more.",
         .range = kFromZero},
        {.key = "objective.xdr_tau", .field = &objective.xdrTau,
         .help = "xDr.GRPO's temperature. The lower, the more of a group's weight goes to its best samples.",
         .range = kFromZero},
        {.key = "objective.entropy_coef", .field = &objective.entropyCoef, .help = "The weight of TRL's entropy bonus.",
         .range = kFromZero},
        {.key = "objective.maxent_alpha", .field = &objective.maxentAlpha,
         .help = "The weight of MaxEnt-GRPO's entropy bonus.", .range = kFromZero},
        {.key = "objective.policy_entropy_coef", .field = &objective.policyEntropyCoef,
         .help = "The weight of an entropy bonus that is averaged as `dr_grpo` is.", .range = kFromZero},
        {.key = "objective.sapo_temperature_pos", .field = &objective.sapoTemperaturePos,
         .help = "The sharpness of `sapo`'s gate where the advantage is positive.", .range = kAboveZero},
        {.key = "objective.sapo_temperature_neg", .field = &objective.sapoTemperatureNeg,
         .help = "The same where it is negative.", .range = kAboveZero},
        {.key = "objective.vespo_k_pos", .field = &objective.vespoKPos,
         .help = "The power of the ratio in `vespo`'s weight where the advantage is positive.", .range = kFromZero},
        {.key = "objective.vespo_lambda_pos", .field = &objective.vespoLambdaPos,
         .help = "How fast that weight falls as the ratio grows.", .range = kFromZero},
        {.key = "objective.vespo_k_neg", .field = &objective.vespoKNeg,
         .help = "The power where the advantage is negative.", .range = kFromZero},
        {.key = "objective.vespo_lambda_neg", .field = &objective.vespoLambdaNeg,
         .help = "The fall where it is negative.", .range = kFromZero},
    };
}

// clang-format on

void settleObjective(ObjectiveSettings& objective, const YamlNode& section) {
    applyPreset(objective, section);
    ObjectiveSettings defaults;
    for (const Setting& row : objectiveRows(objective)) {
        const std::string why = whyUnused(row.name(), objective);
        if (why.empty() || settingValue(row) == settingValue(objectiveRow(defaults, row.name()))) continue;
        const YamlNode* written = section.find(row.name());
        throw badInput(written != nullptr ? written->where : section.where,
                       row.key + " would have no effect, since " + why,
                       written != nullptr ? "leave it out" : "leave out objective.preset, which sets it");
    }
    // TRL would take epsilon, and so cap nearly every ratio at 0.2.
    if (objective.lossType == "cispo" && !objective.epsilonHigh) objective.epsilonHigh = 5;
}

}  // namespace cohort
