#include <algorithm>

#include "core/base/strings.h"
#include "inputs/data/dataset.h"
#include "inputs/text/messages.h"
#include "records/project/recipe/conversion.h"

namespace cohort {
namespace {

struct RecipeDataset {
    std::string name;
    std::string config;
    std::string split;
};

/// The one file of a split in a folder, named as the `datasets` package expects.
std::optional<std::filesystem::path> splitFileIn(const std::filesystem::path& folder, const std::string& split) {
    std::vector<std::filesystem::path> files;
    for (const auto& place : {folder, folder / "data"}) {
        std::error_code missing;
        for (const auto& entry : std::filesystem::directory_iterator(place, missing)) {
            const std::string name = entry.path().filename().string();
            if (entry.is_regular_file(missing) && (name.starts_with(split + '.') || name.starts_with(split + '-')))
                files.push_back(entry.path());
        }
    }
    return files.size() == 1 ? std::optional(files[0]) : std::nullopt;
}

void mapDataset(Conversion& recipe, const std::string& key, const std::string& setting, const RecipeDataset& dataset) {
    std::string problem;
    Json source = dataset.name;
    const auto partOf = [&](const std::string& place) {
        Json part = {{"path", place}};
        if (!dataset.config.empty()) part["config"] = dataset.config;
        if (!dataset.split.empty()) part["split"] = dataset.split;
        return part;
    };
    if (auto path = recipe.file.locate(dataset.name)) {
        const bool folder = std::filesystem::is_directory(*path);
        const auto file = !folder ? path : dataset.config.empty() ? splitFileIn(*path, dataset.split) : std::nullopt;
        if (!folder && dataset.split.find_first_of("[+") != std::string::npos)
            problem = concat(setting, " is the whole file, not ", inQuotes(dataset.split));
        if (!folder && setting == "data.eval" && key != "eval_dataset_name")
            problem = "one file has no test split; set data.eval or data.eval_fraction";
        if (setting == "data.eval" && !problem.empty()) return recipe.unsupported(key, problem);
        const std::string place = recipe.pathInProject(Location::Data, file.value_or(*path));
        source = file ? Json(place) : partOf(place);
    } else if (resolveLocation(Location::Model, dataset.name, "/nowhere") != dataset.name ||
               isAmongKeys(std::filesystem::path(dataset.name).extension().string(),
                           ".json .jsonl .csv .tsv .parquet")) {
        problem = concat(inQuotes(dataset.name), " was not found; correct ", setting);
    } else if (!dataset.config.empty() || setting == "data.eval" || dataset.split != "train") {
        source = partOf(dataset.name);
    }
    recipe.setSource(setting, source);
    recipe.mapped(key, setting + ": " + toFlowYaml(source));
    if (!problem.empty()) recipe.unsupported(key, problem);
}

std::string textIn(const YamlNode& map, std::string_view keys) {
    for (const std::string& key : keysIn(keys)) {
        const YamlNode* node = map.find(key);
        if (node != nullptr && node->children.size() == 1) node = &node->children[0];
        if (node != nullptr && !node->text.empty()) return node->text;
    }
    return {};
}

/// Converts TRL's `datasets` or Open-R1's `dataset_mixture`. Returns false if the recipe has neither.
bool convertMixture(Conversion& recipe, bool evaluates) {
    const std::string key = recipe.firstOf("dataset_mixture datasets");
    const YamlNode* mixture = recipe.find(key);
    const YamlNode* list = mixture != nullptr && key == "dataset_mixture" ? mixture->find("datasets") : mixture;
    if (list == nullptr || list->children.empty()) return false;
    const YamlNode& first = list->children[0];
    RecipeDataset dataset{textIn(first, "path id"), textIn(first, "name config"), textIn(first, "split")};
    if (dataset.name.empty()) return false;
    if (dataset.split.empty()) dataset.split = "train";
    const bool ofFile = isAmongKeys(dataset.name, "json csv parquet") && !textIn(first, "data_files").empty();
    if (ofFile) dataset.name = textIn(first, "data_files");
    mapDataset(recipe, key, "data.train", dataset);
    const auto given = [&](const char* name) {
        return first.find(name) != nullptr && first.find(name)->kind != YamlNode::Kind::Null;
    };
    if (list->children.size() > 1 || given("data_dir") || (given("data_files") && !ofFile) ||
        !isAmongKeys('=' + textIn(first, "weight"), "= =1 =1.0")) {
        recipe.unsupported(key, "data.train is the whole of the first dataset; put the mixture in one file");
    }

    const YamlNode* share = key == "datasets" ? recipe.find("test_split_size") : mixture->find("test_split_size");
    if (share != nullptr && share->kind == YamlNode::Kind::Scalar) {
        recipe.mapAs("test_split_size", "data.eval_fraction", untypedValue(*share));
        recipe.differs("the held-out rows differ from those that the recipe's test_split_size picks");
    } else if (evaluates) {
        recipe.unsupported("eval_strategy", "the mixture holds nothing out; set data.eval");
    }
    recipe.notNeeded("dataset_name dataset_config dataset_configs dataset_train_split dataset_test_split",
                     key + " overrides it");
    return true;
}

void convertEvaluationSet(Conversion& recipe, RecipeDataset dataset) {
    if (!recipe.written("eval_dataset_name")) {
        dataset.split = recipe.text("dataset_test_split");
        if (!dataset.name.empty()) mapDataset(recipe, "dataset_test_split", "data.eval", dataset);
        return;
    }
    for (const std::string column : {"dataset_prompt_column", "dataset_solution_column"}) {
        if (!recipe.written("eval_" + column) || recipe.text("eval_" + column) == recipe.text(column)) continue;
        recipe.unsupported("eval_" + column, "evaluation data must have the training data's columns");
        return recipe.unsupported("eval_dataset_name", "it is left out for its columns; rename them and set data.eval");
    }
    const std::string split = recipe.written("eval_dataset_split") || recipe.dialect == Dialect::MaxEnt
                                  ? recipe.text("eval_dataset_split")
                                  : "test";
    mapDataset(recipe, "eval_dataset_name", "data.eval",
               {recipe.text("eval_dataset_name"), recipe.text("eval_dataset_config"), split});
    for (const char* key : {"eval_dataset_config", "eval_dataset_split"}) {
        if (recipe.written(key)) recipe.mapped(key, "part of data.eval");
    }
}

/// The first row of the recipe's data, if that is a file on this machine that can be read.
std::optional<Row> firstRowOf(Conversion& recipe) try {
    const Json source = recipe.settings().value("data.train", Json());
    const auto file = source.is_string() ? recipe.pathFromProject(source) : std::filesystem::path();
    if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored)) return std::nullopt;
    return Dataset::open({file.string()}, {.autoPromptColumn = false}, Dataset::Use::Train).row(0);
} catch (const Error&) {
    return std::nullopt;
}

/// TRL reads only the `prompt` column. It applies the template to chats, and passes plain text on unchanged.
void convertTrlPrompts(Conversion& recipe) {
    const auto row = firstRowOf(recipe);
    if (!row) {
        recipe.differs(
            "if the prompts are text and not chats, set data.chat to false: TRL applies no template to text");
        recipe.differs(
            "if the data has no column named prompt, Cohort chooses or joins others; check them with preview");
        return;
    }
    recipe.mapAs("prompt column", "data.prompt_column", "prompt");
    if (row->prompt.is_string()) recipe.mapAs("text prompts", "data.chat", false);
    if (finalAssistantText(row->prompt))
        recipe.differs("a prompt that ends in an assistant message is continued, whereas TRL opens a new turn");
}

void convertPrompts(Conversion& recipe) {
    const std::string style = lowered(recipe.text("prompt_template"));
    if (style == "no" || style == "false") {
        recipe.mapAs("prompt_template", "data.chat", false);
    } else if (style == "qwen_math") {
        recipe.mapAs("prompt_template", "model.chat_template",
                     "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
                     "<|im_start|>assistant{{ '\\n' }}");
        recipe.set("data.system_prompt", "Please reason step by step, and put your final answer within \\boxed{}.");
    } else {
        if (!style.empty()) recipe.unsupported("prompt_template", "it is left out; write it as model.chat_template");
        if (style == "r1") recipe.set("rollout.stop", "</answer>");
        recipe.map("system_prompt", "data.system_prompt");
        recipe.map("chat_template", "model.chat_template");
        const bool ofTrl = recipe.dialect == Dialect::Trl || recipe.dialect == Dialect::EarlyTrl;
        if (ofTrl && !recipe.written("system_prompt")) convertTrlPrompts(recipe);
        if (recipe.dialect == Dialect::OpenR1) {
            recipe.mapAs("text prompts", "data.text_as_messages", true);
            if (!recipe.written("dataset_prompt_column")) recipe.mapAs("prompt column", "data.prompt_column", "prompt");
        }
    }
    recipe.notNeeded("system_prompt chat_template", "prompt_template makes the whole prompt");
    if (recipe.project().data.chat != false) recipe.mapAs("a row's tools", "data.tools", false);
    recipe.map("chat_template_kwargs", "model.template_variables");

    recipe.map("max_prompt_length", "data.max_prompt_tokens");
    if (recipe.project().data.maxPromptTokens)
        recipe.differs("a prompt beyond max_prompt_length is left out, whereas TRL cuts off its start");
}

}  // namespace

void convertSources(Conversion& recipe) {
    const std::string strategy = recipe.text(recipe.firstOf("evaluation_strategy eval_strategy"));
    const bool evaluates =
        isAmongKeys(strategy, "steps epoch") || (recipe.dialect == Dialect::MaxEnt && recipe.flag("do_eval"));
    if (!convertMixture(recipe, evaluates)) {
        const std::string configKey = recipe.firstOf("dataset_configs dataset_config");
        const auto configs = recipe.list(configKey);
        const RecipeDataset dataset{recipe.text("dataset_name"), configs.empty() ? "" : configs[0],
                                    recipe.text("dataset_train_split")};
        if (dataset.name.empty()) {
            recipe.setSource("data.train", "./set-data-train.jsonl");
            recipe.unsupported("dataset_name", "the recipe names no dataset; set data.train");
        } else {
            mapDataset(recipe, "dataset_name", "data.train", dataset);
        }
        for (const std::string& key : {configKey, std::string("dataset_train_split")}) {
            if (recipe.written(key)) recipe.mapped(key, "part of data.train");
        }
        if (configs.size() > 1) recipe.unsupported(configKey, "only the first is used");
        if (evaluates) convertEvaluationSet(recipe, dataset);
    }
    if (recipe.dialect != Dialect::Sft &&
        (recipe.settings().contains("data.eval") || recipe.project().data.evalFraction > 0))
        recipe.differs("evaluation takes one greedy completion per prompt, whereas the recipe's trainer samples");
    recipe.notNeeded(
        "dataset_test_split eval_dataset_name eval_dataset_config eval_dataset_split eval_dataset_prompt_column "
        "eval_dataset_solution_column",
        evaluates ? "data.eval is already complete" : "the recipe does not evaluate");
    recipe.notNeeded("datasets dataset_mixture test_split_size", "there is no mixture");
}

void convertData(Conversion& recipe) {
    convertSources(recipe);
    recipe.map("dataset_prompt_column", "data.prompt_column");
    const auto judges = [](const Json& reward) {
        return isAmongKeys(reward.at("type").get<std::string>(), "math length cosine");
    };
    const bool needsAnswer = std::any_of(recipe.rewards.begin(), recipe.rewards.end(), judges);
    if (recipe.written("dataset_solution_column") || (needsAnswer && recipe.dialect == Dialect::MaxEnt)) {
        recipe.map("dataset_solution_column", "data.answer_column");
    } else if (needsAnswer) {
        recipe.mapAs("answer column", "data.answer_column", "solution");
    }
    recipe.map("shuffle_dataset", "data.shuffle");
    convertPrompts(recipe);
}

}  // namespace cohort
