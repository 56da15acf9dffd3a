#include "project/objective_rules.h"

#include <algorithm>
#include <array>

#include "base/named.h"
#include "project/objective_table.h"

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
    ObjectivePreset{"dapo",
                    "{loss_type: dapo, epsilon_high: 0.28, resample_rounds: 9, mask_truncated_completions: true}"},
    ObjectivePreset{"gspo",
                    "{loss_type: grpo, importance_sampling_level: sequence, epsilon: 3e-4, epsilon_high: 4e-4}"},
    ObjectivePreset{"luspo", "{loss_type: luspo, importance_sampling_level: sequence}"},
    ObjectivePreset{"cispo", "{loss_type: cispo, epsilon_high: 5}"},
    ObjectivePreset{"sapo", "{loss_type: sapo}"},
    ObjectivePreset{"vespo", "{loss_type: vespo}"},
    ObjectivePreset{"maxent_entropy", "{loss_type: dr_grpo, scale_rewards: none, maxent_alpha: 0.005}"},
    ObjectivePreset{"maxent_listwise",
                    "{loss_type: maxent_listwise, maxent_q_temperature: 2, maxent_length_normalize_policy: true, "
                    "maxent_listwise_skip_zero_variance_groups: true, maxent_use_clip_objective: true}"},
    ObjectivePreset{"seed_grpo", "{loss_type: dr_grpo, scale_rewards: none, seed_grpo_alpha: 0.0417}"},
    ObjectivePreset{"xdr_grpo", "{loss_type: dr_grpo, scale_rewards: none, xdr_tau: 0.05}"},
};

Setting objectiveRow(ObjectiveSettings& objective, const std::string& name) {
    const std::vector<Setting> rows = objectiveRows(objective);
    return *std::find_if(rows.begin(), rows.end(), [&](const Setting& row) { return row.name() == name; });
}

using RefuseKey = std::function<void(const Error&)>;

void applyPreset(ObjectiveSettings& objective, const YamlNode& section, const RefuseKey& refuse) {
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
    refuse(badInput(section.find("preset")->where,
                    "objective.preset " + name + " would do nothing, since all of its keys are written too",
                    "leave those out, or set " + join(beaten)));
}

/// Keys that have no effect while something holds. A key that ends in * stands for all that start so.
struct IdleKeys {
    std::vector<std::string_view> keys;
    bool holds;
    std::string why;

    bool names(std::string_view name) const {
        return std::any_of(keys.begin(), keys.end(), [&](std::string_view key) {
            return key.ends_with('*') ? name.starts_with(key.substr(0, key.size() - 1)) : name == key;
        });
    }
};

// clang-format off
std::vector<IdleKeys> idleLossKeys(const ObjectiveSettings& objective) {
    const std::string& type = objective.lossType;
    const std::string ofType = "objective.loss_type is " + type;
    const bool gated = type == "sapo" || type == "vespo";
    const bool listwise = objective.isListwise();
    return {
        {{"sapo_*"}, type != "sapo", ofType},
        {{"vespo_*"}, type != "vespo", ofType},
        {{"epsilon", "delta"}, gated || type == "cispo", ofType},
        {{"epsilon_high"}, gated, ofType},
        {{"importance_sampling_level"}, type == "vespo", ofType},
        {{"maxent_tau*", "maxent_q_*", "maxent_length_*", "maxent_listwise_*", "maxent_use_clip_objective",
          "maxent_clip_*", "maxent_target_*", "controller_meta_tau_lr"}, !listwise, ofType},
        {{"delta", "importance_sampling_level", "scale_rewards", "multi_objective_aggregation", "top_entropy_quantile",
          "off_policy_mask_threshold", "xdr_*", "seed_grpo_*", "entropy_*", "use_adaptive_entropy", "maxent_alpha*",
          "policy_entropy_coef"}, listwise, ofType},
        {{"epsilon", "epsilon_high", "maxent_clip_*"}, listwise && !objective.listwise.clips,
         "objective.maxent_use_clip_objective is false"},
        {{"scale_rewards"}, objective.aggregation == "normalize_then_sum", "normalize_then_sum does its own scaling"},
        {{"xdr_mode_adaptive"}, objective.xdrTau.value_or(0) == 0, "objective.xdr_tau is not above 0"},
        {{"seed_grpo_*"}, objective.seed.alpha == 0, "objective.seed_grpo_alpha is 0"},
        {{"policy_entropy_coef"}, objective.maxentAlpha != 0, "objective.maxent_alpha already weighs the entropy"},
        {{"maxent_alpha", "policy_entropy_coef"}, objective.entropyCoef != 0 || objective.entropyControl.on,
         "objective.entropy_coef already weighs the entropy"},
    };
}

std::vector<IdleKeys> idleControllerKeys(const ObjectiveSettings& objective) {
    const AlphaRule& alpha = objective.alphaRule;
    const TauControl& tau = objective.tauControl;
    const BetaControl& beta = objective.betaControl;
    return {
        {{"entropy_target", "entropy_coef_*"}, !objective.entropyControl.on, "objective.use_adaptive_entropy is false"},
        {{"maxent_alpha_*"}, objective.maxentAlpha == 0, "objective.maxent_alpha is 0"},
        {{"maxent_alpha_kl_*"}, !alpha.on(), "objective.maxent_alpha does not follow the KL"},
        {{"maxent_alpha_lower_on_high_kl"}, alpha.disables, "objective.maxent_alpha_disable_outside_trust_zone is true"},
        {{"maxent_tau_*", "controller_meta_tau_lr"}, !tau.hasTarget(), "objective.maxent_target_weight_entropy is not set"},
        {{"maxent_tau_*", "maxent_target_*"}, !tau.on(), "objective.maxent_tau_lr is 0"},
        {{"maxent_tau_lr"}, tau.metaRate > 0, "objective.controller_meta_tau_lr steers the temperature"},
        {{"maxent_target_weight_entropy_start"}, tau.horizon == 0 && (tau.target || tau.lastTarget),
         "objective.maxent_target_weight_entropy_horizon is 0"},
        {{"kl_horizon", "kl_ctl_step_size"}, beta.metaRate > 0, "objective.controller_meta_beta_lr steers beta"},
        {{"kl_*"}, !beta.on(), "steering beta takes all of kl_target, kl_horizon and kl_ctl_step_size"},
        {{"kl_*"}, beta.metaRate == 0 && objective.beta == 0, "objective.beta is 0, and no factor changes that"},
        {{"controller_meta_beta_grad_clip"}, beta.metaRate == 0, "objective.controller_meta_beta_lr is 0"},
        {{"controller_meta_update_interval"}, beta.metaRate == 0 && tau.metaRate == 0, "no controller_meta rate is set"},
        {{"sync_ref_model"}, !objective.needsReference(), "objective.beta is 0, so there is no reference"},
        {{"ref_model_*"}, !objective.referenceSync.on, "objective.sync_ref_model is false"},
    };
}
// clang-format on

void checkBounds(const YamlNode& section, const std::string& name, double least, double most, const RefuseKey& refuse) {
    if (least <= most) return;
    refuse(badInput(section.where,
                    concat("objective.", name, "_min (", least, ") is above objective.", name, "_max (", most, ")"),
                    "lower the first or raise the second"));
}

}  // namespace

std::vector<std::string> objectivePresets() {
    return namesOf(kObjectivePresets);
}

std::string whyUnused(const std::string& name, const ObjectiveSettings& objective) {
    for (const auto& table : {idleLossKeys(objective), idleControllerKeys(objective)}) {
        for (const IdleKeys& idle : table) {
            if (idle.holds && idle.names(name)) return idle.why;
        }
    }
    return {};
}

std::vector<std::string> keysOfPreset(const std::string& preset) {
    std::vector<std::string> names;
    for (const ObjectivePreset& known : kObjectivePresets) {
        if (known.name != preset) continue;
        const YamlNode keys = parseYaml(known.keys, "objective.preset");
        for (const YamlNode& entry : keys.children) names.push_back(entry.key);
    }
    return names;
}

void settleObjective(ObjectiveSettings& objective, const YamlNode& section, const RefuseKey& refuse) {
    applyPreset(objective, section, refuse);
    ObjectiveSettings defaults;
    const std::vector<Setting> rows = objectiveRows(objective);
    const std::vector<Setting> defaultRows = objectiveRows(defaults);
    for (size_t i = 0; i < rows.size(); ++i) {
        const Setting& row = rows[i];
        if (settingValue(row) == settingValue(defaultRows[i])) continue;
        const std::string why = whyUnused(row.name(), objective);
        if (why.empty()) continue;
        const YamlNode* written = section.find(row.name());
        refuse(badInput(written != nullptr ? written->where : section.where,
                        row.key + " would have no effect, since " + why,
                        written != nullptr ? "leave it out" : "leave out objective.preset, which sets it"));
    }
    checkBounds(section, "entropy_coef", objective.entropyControl.least, objective.entropyControl.most, refuse);
    if (const TauControl& tau = objective.tauControl; tau.most > 0)
        checkBounds(section, "maxent_tau", tau.least, tau.most, refuse);
    // TRL would take epsilon, and so cap nearly every ratio at 0.2.
    if (objective.lossType == "cispo" && !objective.epsilonHigh) objective.epsilonHigh = 5;
}

}  // namespace cohort
