#include "project/project_file.h"

#include <algorithm>

#include "base/error.h"
#include "data/text_file.h"
#include "project/objective_table.h"
#include "project/overrides.h"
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
    ProjectReader(const std::filesystem::path& file, YamlNode root)
        : file_(file), folder_(realFolder(file.parent_path())), root_(std::move(root)) {}

    Project read() {
        refuseNewerFormat();
        for (const auto& entry : root_.children) {
            if (entry.key == "rewards") {
                readRewards(entry);
            } else if (!entry.key.empty() && !keysOf(table_, entry.key).empty()) {
                readSection(entry);
            } else {
                readEntry("", entry);
            }
        }
        if (root_.find("name") == nullptr) {
            const YamlNode stem{.kind = YamlNode::Kind::Scalar, .where = file_.string(), .text = file_.stem().string()};
            readSetting(*findSetting(table_, "name"), stem, "name", folder_);
        }
        if (const YamlNode* objective = root_.find("objective")) settleObjective(project_.objective, *objective);
        requireKeys();
        checkTogether();
        if (!project_.adapter.name) project_.adapter.settle();
        return project_;
    }

private:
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
            throw badInput(section.where, section.key + " is a section, not a value",
                           "indent its keys under it: " + keysOf(table_, section.key));
        }
        for (const auto& entry : section.children) readEntry(section.key, entry);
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
            throw badInput(list.where, "rewards must be a list of at least one reward",
                           "write rewards: [{type: math}]");
        }
        for (const auto& item : list.children) {
            RewardSettings reward = readReward(item);
            for (const auto& earlier : project_.rewards) {
                if (earlier.name != reward.name) continue;
                throw badInput(item.where, "two rewards are named " + inQuotes(reward.name),
                               "give one of them another name");
            }
            project_.rewards.push_back(std::move(reward));
        }
    }

    RewardSettings readReward(const YamlNode& item) const {
        if (item.kind != YamlNode::Kind::Map) {
            throw badInput(item.where, "each item of rewards is a map of keys",
                           "write it like {type: math, weight: 1}");
        }
        RewardSettings reward;
        const Table table = settingsOf(reward);
        const std::string name = rewardNameOf(item);
        const std::string prefix = name.empty() ? "rewards." : "rewards." + name + '.';
        if (const YamlNode* type = item.find("type"))
            readSetting(*findSetting(table, "type"), *type, prefix + "type", folder_);

        Table taken = table;
        std::erase_if(taken, [&](const Setting& row) { return !reward.type.empty() && !row.appliesTo(reward); });
        for (const auto& entry : item.children) {
            const Setting* setting = findSetting(taken, entry.key);
            if (setting == nullptr) throw unknownRewardKey(entry, prefix, reward.type, table, taken);
            readSetting(*setting, entry, prefix + entry.key, folder_);
        }
        for (const auto& row : taken) {
            if (!row.required || item.find(row.key) != nullptr) continue;
            throw badInput(item.where, prefix + row.key + " is missing", "set it to " + acceptedValues(row));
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
            throw badInput(section != nullptr ? section->where : file_.string(), row.key + " is missing",
                           "add " + row.name() + " under " + row.section() + ':');
        }
        if (project_.rewards.empty())
            throw badInput(file_.string(), "rewards is missing", "add rewards: [{type: math}]");
    }

    /// The rules that span more than one scalar. Defaults break none, so the key at fault was written.
    void checkTogether() const {
        const RolloutSettings& rollout = project_.rollout;
        if (rollout.minTokens > rollout.maxTokens) {
            throw badInput(written("rollout", "min_tokens")->where,
                           concat("rollout.min_tokens (", rollout.minTokens, ") is above rollout.max_tokens (",
                                  rollout.maxTokens, ")"),
                           "lower the first or raise the second");
        }
        const DataSettings& data = project_.data;
        if (data.eval && data.evalFraction > 0) {
            throw badInput(written("data", "eval_fraction")->where, "data.eval_fraction and data.eval are both set",
                           "set the first to 0, or the second to null");
        }
        if (data.splitSeed != DataSettings().splitSeed && data.evalFraction == 0) {
            throw badInput(written("data", "split_seed")->where, "data.split_seed is set, but no rows are held out",
                           "set data.eval_fraction, or leave it out");
        }
        if (project_.lora.rank > 0 && project_.lora.targets.empty()) {
            throw badInput(written("lora", "targets")->where, "lora.targets is empty, so nothing would be trained",
                           "use all-linear, or set lora.rank to 0 to train every weight");
        }
        if (project_.lora.rank == 0 && project_.model.quantization != "none") {
            throw badInput(written("model", "quantization")->where,
                           "model.quantization needs LoRA, but lora.rank is 0: weights in " +
                               project_.model.quantization + " cannot be trained",
                           "set a rank such as 16, or leave model.quantization out");
        }
        const AdapterSettings& adapter = project_.adapter;
        if (adapter.revision != AdapterSettings().revision && (!adapter.name || adapter.name->starts_with('/'))) {
            throw badInput(written("lora", "adapter_revision")->where,
                           "lora.adapter_revision is set, but only an adapter on the hub has revisions",
                           "leave it out, or set it to main");
        }
    }

    std::filesystem::path file_;
    std::filesystem::path folder_;
    YamlNode root_;
    Project project_;
    Table table_ = settingsOf(project_);
};

}  // namespace

Project loadProject(const std::filesystem::path& file, const std::vector<std::string>& overrides) {
    YamlNode root = parseYaml(readTextFile(file), file.string());
    if (root.kind != YamlNode::Kind::Map && root.kind != YamlNode::Kind::Null) {
        throw badInput(root.where, "this is not a project: it has no keys such as model, data and rewards",
                       "cohort --no-gui init writes one to start from");
    }
    for (const auto& assignment : overrides) applyOverride(root, assignment);
    return ProjectReader(file, std::move(root)).read();
}

}  // namespace cohort
