#include "project/project_file.h"

#include <algorithm>

#include "base/error.h"
#include "data/text_file.h"
#include "project/objective_rules.h"
#include "project/overrides.h"
#include "project/project_review.h"
#include "project/recipe/recipe_file.h"
#include "project/setting.h"

namespace cohort {
namespace {

using Table = std::vector<Setting>;

const Setting* findSetting(const Table& table, const std::string& key) {
    const auto found = std::find_if(table.begin(), table.end(), [&](const Setting& row) { return row.key == key; });
    return found == table.end() ? nullptr : &*found;
}

/// The known key, section or other trainer's name for a key that `name` in `section` was most likely meant to be.
std::optional<std::string> likelyKey(const Table& table, const std::string& section, const std::string& name,
                                     bool atTop) {
    std::vector<std::string> words;
    std::vector<std::string> meanings;
    const auto offer = [&](const std::string& word, const std::string& meaning) {
        words.push_back(word);
        meanings.push_back(meaning);
    };
    if (atTop) offer("rewards", "rewards");
    // Of equally near words the first wins, so those of the same section go first.
    for (const bool sameSection : {true, false}) {
        for (const auto& row : table) {
            if ((row.section() == section) != sameSection) continue;
            if (atTop && !sameSection) offer(row.section(), row.section());
            offer(row.name(), row.key);
            if (std::count(row.otherNames.begin(), row.otherNames.end(), name) > 0) offer(name, row.key);
        }
    }
    const auto word = nearest(name, words);
    if (!word) return std::nullopt;
    return meanings[std::find(words.begin(), words.end(), *word) - words.begin()];
}

std::string keysOf(const Table& table, const std::string& section) {
    std::vector<std::string> names;
    for (const auto& row : table) {
        if (row.section() == section) names.push_back(row.name());
    }
    return join(names);
}

class ProjectReader {
public:
    /// With `faults`, it notes each fault there and reads on, where it would throw the first.
    ProjectReader(const std::filesystem::path& file, YamlNode root, std::vector<ProjectFault>* faults = nullptr)
        : file_(file), folder_(realFolder(file.parent_path())), root_(std::move(root)), faults_(faults) {}

    Project read() {
        attempt({"format"}, project_, [&] { refuseNewerFormat(); });
        for (const auto& entry : root_.children) {
            if (entry.key == "rewards") {
                readRewards(entry);
            } else if (!entry.key.empty() && !keysOf(table_, entry.key).empty()) {
                readSection(entry);
            } else {
                attempt({entry.key}, project_, [&] { readEntry("", entry); });
            }
        }
        if (root_.find("name") == nullptr) {
            const YamlNode stem{.kind = YamlNode::Kind::Scalar, .where = file_.string(), .text = file_.stem().string()};
            attempt({"name"}, project_, [&] { readSetting(*findSetting(table_, "name"), stem, "name", folder_); });
        }
        if (const YamlNode* objective = root_.find("objective"))
            settleObjective(project_.objective, *objective, [&](const Error& error) { refuse(error); });
        requireKeys();
        settleLength();
        checkTogether();
        if (!project_.adapter.name) project_.adapter.settle();
        return project_;
    }

private:
    void refuse(const Error& error, YamlPath path = {}) const {
        if (faults_ == nullptr) throw Error(error);
        faults_->push_back({.path = std::move(path), .message = error.what()});
    }

    /// A value that is refused leaves `settings` as they were.
    template <typename Settings, typename Read>
    void attempt(YamlPath path, Settings& settings, const Read& readValue) const {
        if (faults_ == nullptr) return readValue();
        const Settings before = settings;
        try {
            readValue();
        } catch (const Error& error) {
            settings = before;
            refuse(error, std::move(path));
        }
    }

    /// Comes first, since a newer file may well have keys that are unknown here.
    void refuseNewerFormat() {
        const YamlNode* format = root_.find("format");
        if (format == nullptr) return;
        readEntry("", *format);
        if (project_.format <= kProjectFormat) return;
        throw badInput(format->where,
                       concat("format ", project_.format, " is newer than this Cohort reads (", kProjectFormat, ")"),
                       "update Cohort");
    }

    void readSection(const YamlNode& section) {
        if (section.kind != YamlNode::Kind::Map && section.kind != YamlNode::Kind::Null) {
            return refuse(badInput(section.where, section.key + " is a section, not a value",
                                   "indent its keys under it: " + keysOf(table_, section.key)),
                          {section.key});
        }
        for (const auto& entry : section.children)
            attempt({section.key, entry.key}, project_, [&] { readEntry(section.key, entry); });
    }

    void readEntry(const std::string& section, const YamlNode& entry) {
        const std::string key = section.empty() ? entry.key : section + '.' + entry.key;
        const Setting* setting = findSetting(table_, key);
        if (setting != nullptr && setting->section() == section) return readSetting(*setting, entry, key, folder_);

        std::string mend =
            section.empty() ? "see docs/settings.md for the keys" : section + " takes " + keysOf(table_, section);
        if (setting != nullptr) {
            mend = "write " + setting->name() + " indented under " + setting->section() + ':';
        } else if (const auto likely = likelyKey(table_, section, entry.key, section.empty())) {
            mend = "did you mean " + inQuotes(*likely) + '?';
        }
        throw badInput(entry.where, "unknown key " + inQuotes(key), mend);
    }

    void readRewards(const YamlNode& list) {
        if (list.kind != YamlNode::Kind::List || list.children.empty()) {
            return refuse(
                badInput(list.where, "rewards must be a list of at least one reward", "write rewards: [{type: math}]"),
                {"rewards"});
        }
        for (const auto& item : list.children) {
            const std::string number = std::to_string(project_.rewards.size());
            RewardSettings reward = readReward(item, number);
            for (const auto& earlier : project_.rewards) {
                if (earlier.name != reward.name) continue;
                refuse(badInput(item.where, "two rewards are named " + inQuotes(reward.name),
                                "give one of them another name"),
                       {"rewards", number, "name"});
            }
            project_.rewards.push_back(std::move(reward));
        }
    }

    RewardSettings readReward(const YamlNode& item, const std::string& number) const {
        if (item.kind != YamlNode::Kind::Map) {
            refuse(
                badInput(item.where, "each item of rewards is a map of keys", "write it like {type: math, weight: 1}"),
                {"rewards", number});
            return {};
        }
        RewardSettings reward;
        const Table table = settingsOf(reward);
        const std::string name = rewardNameOf(item);
        const std::string prefix = name.empty() ? "rewards." : "rewards." + name + '.';
        if (const YamlNode* type = item.find("type")) {
            attempt({"rewards", number, "type"}, reward,
                    [&] { readSetting(*findSetting(table, "type"), *type, prefix + "type", folder_); });
        }

        Table taken = table;
        std::erase_if(taken, [&](const Setting& row) { return !reward.type.empty() && !row.appliesTo(reward); });
        for (const auto& entry : item.children) {
            const Setting* setting = findSetting(taken, entry.key);
            attempt({"rewards", number, entry.key}, reward, [&] {
                if (setting == nullptr) throw unknownRewardKey(entry, prefix, reward.type, table, taken);
                readSetting(*setting, entry, prefix + entry.key, folder_);
            });
        }
        for (const auto& row : taken) {
            if (!row.required || !row.appliesTo(reward) || item.find(row.key) != nullptr) continue;
            refuse(badInput(item.where, prefix + row.key + " is missing", "set it to " + acceptedValues(row)),
                   {"rewards", number, row.key});
        }
        if (reward.name.empty()) reward.name = defaultRewardName(reward);
        if (!reward.file.empty() && reward.workingFolder.empty()) reward.workingFolder = folder_;
        return reward;
    }

    static Error unknownRewardKey(const YamlNode& entry, const std::string& prefix, const std::string& type,
                                  const Table& table, const Table& taken) {
        const std::string takes = "this reward takes " + keysOf(taken, "");
        if (const Setting* other = findSetting(table, entry.key)) {
            return badInput(
                entry.where,
                concat(prefix, entry.key, " is a key of ", other->onlyFor, " rewards, not of ", type, " rewards"),
                takes);
        }
        const auto likely = likelyKey(taken, "", entry.key, false);
        return badInput(entry.where, "unknown key " + inQuotes(prefix + entry.key),
                        likely ? "did you mean " + inQuotes(prefix + *likely) + '?' : takes);
    }

    const YamlNode* written(const std::string& section, const std::string& name) const {
        const YamlNode* owner = section.empty() ? &root_ : root_.find(section);
        return owner != nullptr ? owner->find(name) : nullptr;
    }

    void requireKeys() const {
        for (const auto& row : table_) {
            if (!row.required || written(row.section(), row.name()) != nullptr) continue;
            const YamlNode* section = root_.find(row.section());
            refuse(badInput(section != nullptr ? section->where : file_.string(), row.key + " is missing",
                            "add " + row.name() + " under " + row.section() + ':'));
        }
        if (root_.find("rewards") == nullptr)
            refuse(badInput(file_.string(), "rewards is missing", "add rewards: [{type: math}]"));
    }

    /// One of run.steps and run.epochs gives the length. --set beats the file.
    void settleLength() {
        RunSettings& run = project_.run;
        const YamlNode* steps = written("run", "steps");
        if (run.epochs && steps != nullptr && !run.autoSteps) {
            const bool stepsWin = steps->where.starts_with("--set");
            if (stepsWin == written("run", "epochs")->where.starts_with("--set"))
                refuse(badInput(steps->where, "run.steps and run.epochs are both set", "keep one of them"));
            if (stepsWin) run.epochs.reset();
        }
        run.autoSteps = run.epochs.has_value();
    }

    /// The rules that span more than one scalar. Defaults break none, so the key at fault was written.
    void checkTogether() const {
        const RolloutSettings& rollout = project_.rollout;
        if (rollout.minTokens > rollout.maxTokens) {
            refuse(badInput(written("rollout", "min_tokens")->where,
                            concat("rollout.min_tokens (", rollout.minTokens, ") is above rollout.max_tokens (",
                                   rollout.maxTokens, ")"),
                            "lower the first or raise the second"));
        }
        const DataSettings& data = project_.data;
        if (data.eval && data.evalFraction > 0) {
            refuse(badInput(written("data", "eval_fraction")->where, "data.eval_fraction and data.eval are both set",
                            "set the first to 0, or the second to null"));
        }
        if (data.splitSeed != DataSettings().splitSeed && data.evalFraction == 0) {
            refuse(badInput(written("data", "split_seed")->where, "data.split_seed is set, but no rows are held out",
                            "set data.eval_fraction, or leave it out"));
        }
        if (project_.optimizer.floor > 0 && project_.optimizer.schedule.starts_with("constant")) {
            refuse(badInput(written("optimizer", "min_lr_rate")->where,
                            "optimizer.min_lr_rate would have no effect, since the rate is constant",
                            "leave it out, or set optimizer.lr_scheduler_type to linear or cosine"));
        }
        if (project_.objective.referenceSync.on && project_.lora.rank > 0) {
            refuse(badInput(written("objective", "sync_ref_model")->where,
                            "objective.sync_ref_model mixes whole weights, which LoRA does not train",
                            "set lora.rank to 0, or leave it out"));
        }
        if (project_.lora.rank > 0 && project_.lora.targets.empty()) {
            refuse(badInput(written("lora", "targets")->where, "lora.targets is empty, so nothing would be trained",
                            "use all-linear, or set lora.rank to 0 to train every weight"));
        }
        if (project_.lora.rank == 0 && project_.model.quantization != "none") {
            refuse(badInput(written("model", "quantization")->where,
                            "model.quantization needs LoRA, but lora.rank is 0: weights in " +
                                project_.model.quantization + " cannot be trained",
                            "set a rank such as 16, or leave model.quantization out"));
        }
        const AdapterSettings& adapter = project_.adapter;
        if (adapter.revision != AdapterSettings().revision && (!adapter.name || adapter.name->starts_with('/'))) {
            refuse(badInput(written("lora", "adapter_revision")->where,
                            "lora.adapter_revision is set, but only an adapter on the hub has revisions",
                            "leave it out, or set it to main"));
        }
    }

    std::filesystem::path file_;
    std::filesystem::path folder_;
    YamlNode root_;
    std::vector<ProjectFault>* faults_;
    Project project_;
    Table table_ = settingsOf(project_);
};

}  // namespace

Project loadProject(const std::filesystem::path& file, const std::vector<std::string>& overrides) {
    return parseProject(readTextFile(file), file, overrides);
}

YamlNode parseProjectTree(const std::string& text, const std::filesystem::path& file) {
    YamlNode root = parseYaml(text, file.string());
    if (looksLikeRecipe(root)) {
        const auto project = file.parent_path() / (file.stem().string() + "-cohort.yaml");
        throw badInput(file.string(), "this is a recipe for TRL, Open-R1 or MaxEnt-GRPO, not a project",
                       concat("to make one of it: cohort --no-gui import ", shellWord(file.string()), " --out ",
                              shellWord(project.string())));
    }
    if (root.kind != YamlNode::Kind::Map && root.kind != YamlNode::Kind::Null) {
        throw badInput(root.where, "this is not a project: it has no keys such as model, data and rewards",
                       "cohort --no-gui init writes one to start from");
    }
    return root;
}

Project readDespiteFaults(const YamlNode& root, const std::filesystem::path& file, std::vector<ProjectFault>& faults) {
    return ProjectReader(file, root, &faults).read();
}

Project parseProject(const std::string& text, const std::filesystem::path& file,
                     const std::vector<std::string>& overrides) {
    YamlNode root = parseProjectTree(text, file);
    for (const auto& assignment : overrides) applyOverride(root, assignment);
    return ProjectReader(file, std::move(root)).read();
}

}  // namespace cohort
