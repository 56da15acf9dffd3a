#include "records/project/recipe/dialects.h"

#include <array>

#include "core/base/named.h"
#include "records/project/recipe/conversion.h"

namespace cohort {
namespace {

constexpr const char* kSharedDefaults = R"({
    per_device_train_batch_size: 8, gradient_accumulation_steps: 1, num_generations: 8, num_train_epochs: 3,
    learning_rate: 1e-6, lr_scheduler_type: linear, dataset_train_split: train, dataset_test_split: test,
    use_peft: false, lora_r: 16, lora_alpha: 32, lora_dropout: 0.05, bnb_4bit_quant_type: nf4})";

constexpr const char* kTrlDefaults = "{loss_type: dapo, beta: 0, max_completion_length: 512, bf16: true}";

constexpr const char* kEarlyTrlDefaults = R"({
    loss_type: bnpo, beta: 0.04, use_bias_correction_kl: false, max_completion_length: 256, max_prompt_length: 512,
    torch_dtype: float32})";

constexpr const char* kOpenR1Defaults = "{reward_funcs: [accuracy, format, tag_count]}";

constexpr const char* kMaxEntDefaults = R"({
    reward_funcs: [pure_accuracy_math], dataset_prompt_column: problem, dataset_solution_column: answer,
    eval_dataset_split: validation, objective: maxent_entropy, grpo_loss_type: bnpo, seed_grpo_alpha: 0.0417,
    maxent_reference_ema_enabled: true, maxent_reference_ema_beta: 0.995, maxent_reference_ema_warmup_steps: 100,
    maxent_reference_ema_update_interval: 10, maxent_trl_reference_scoring: true})";

constexpr const char* kSftDefaults = "{learning_rate: 2e-5, bf16: true}";

struct DialectRow {
    std::string_view name;
    const char* base;
    const char* own;
    const char* marks;  ///< Keys and reward names that identify it, since no earlier dialect has them.
};

// In the order of Dialect.
constexpr std::array kDialects{
    DialectRow{"trl", kTrlDefaults, "{}", ""},
    DialectRow{"trl-0.18", kEarlyTrlDefaults, "{}", ""},
    DialectRow{"open-r1", kEarlyTrlDefaults, kOpenR1Defaults,
               "system_prompt chat_template dataset_prompt_column dataset_mixture dataset_configs benchmarks callbacks "
               "hub_model_revision wandb_entity wandb_project wandb_run_group cosine_* repetition_n_grams "
               "repetition_max_penalty accuracy format tag_count reasoning_steps cosine length code binary_code "
               "ioi_code cf_code code_format soft_overlong_punishment"},
    DialectRow{"maxent-grpo", kEarlyTrlDefaults, kMaxEntDefaults,
               "objective maxent_* seed_grpo_* seed_paper_* grpo_* dr_grpo_* controller_meta_* train_grpo_objective "
               "gen_temperature kl_ctl_step_size dataset_solution_column eval_dataset_prompt_column "
               "pure_accuracy_math boxed_accuracy_math"},
    DialectRow{"trl-sft", kSftDefaults, "{}",
               "packing* max_length max_seq_length dataset_text_field assistant_only_loss completion_only_loss "
               "eos_token chat_template_path padding_free"},
};

}  // namespace

std::vector<std::string> recipeDialects() {
    return namesOf(kDialects);
}

std::string dialectName(Dialect dialect) {
    return std::string(kDialects.at(static_cast<size_t>(dialect)).name);
}

Dialect dialectNamed(const std::string& name) {
    return static_cast<Dialect>(&findNamed(kDialects, lowered(name), "--from") - kDialects.data());
}

std::pair<Dialect, std::string> detectDialect(const RecipeFile& recipe) {
    if (!recipe.overlay.empty()) return {Dialect::MaxEnt, "it is a Hydra overlay"};
    std::vector<std::string> words;
    for (const YamlNode& entry : recipe.keys.children) words.push_back(entry.key);
    if (const YamlNode* rewards = recipe.keys.find("reward_funcs")) {
        words.push_back(rewards->text);
        for (const YamlNode& name : rewards->children) words.push_back(name.text);
    }
    const bool samples = std::ranges::any_of(words, [](const std::string& word) {
        return isAmongKeys(word, "reward_* num_generations max_completion_length use_vllm temperature beta objective");
    });
    for (const Dialect dialect : {Dialect::Sft, Dialect::MaxEnt, Dialect::OpenR1}) {
        if (dialect == Dialect::Sft && samples) continue;
        for (const std::string& word : words) {
            if (isAmongKeys(word, kDialects.at(static_cast<size_t>(dialect)).marks))
                return {dialect, "it has " + inQuotes(word)};
        }
    }
    return {Dialect::Trl, "it has no key of another trainer"};
}

YamlNode dialectDefaults(Dialect dialect) {
    const DialectRow& row = kDialects.at(static_cast<size_t>(dialect));
    YamlNode defaults{.kind = YamlNode::Kind::Map};
    for (const char* text : {row.own, row.base, kSharedDefaults}) {
        const YamlNode part = parseYaml(text, "the defaults", false);
        defaults.children.insert(defaults.children.end(), part.children.begin(), part.children.end());
    }
    return defaults;
}

}  // namespace cohort
