#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "records/project/recipe/dialects.h"
#include "records/project/recipe/recipe.h"
#include "records/project/settings/setting.h"

namespace cohort {

/// A list of keys is a space-separated string. A word that ends in * matches every key with that prefix.
std::vector<std::string> keysIn(std::string_view keys);
bool isAmongKeys(std::string_view key, std::string_view keys);

/// The state of converting a recipe to a project: the recipe's keys, its trainer's defaults, the settings so far, and
/// each key's status.
class Conversion {
public:
    Conversion(RecipeFile recipe, const std::filesystem::path& projectFile, const RecipeOptions& given);
    Conversion(const Conversion&) = delete;
    Conversion& operator=(const Conversion&) = delete;

    const RecipeFile file;
    const RecipeOptions options;
    Dialect dialect = Dialect::Trl;
    RecipeReport report;
    Json rewards = Json::array();

    /// Returns the recipe's value, or else the trainer's default. Returns null if that value is null.
    const YamlNode* find(const std::string& key) const;
    bool written(const std::string& key) const { return file.keys.find(key) != nullptr && find(key) != nullptr; }
    /// Returns the first of `keys` that the recipe sets, or else the last one.
    std::string firstOf(std::string_view keys) const;

    // Each of these throws if the value has another type.
    std::string text(const std::string& key) const { return read<std::optional<std::string>>(key, {}).value_or(""); }
    bool flag(const std::string& key) const { return read(key, false); }
    double number(const std::string& key, double otherwise = 0) const { return read(key, otherwise); }
    int64_t count(const std::string& key, int64_t otherwise = 1) const { return read(key, otherwise, {1, 32768}); }
    std::vector<std::string> list(const std::string& key) const { return read<std::vector<std::string>>(key, {}); }

    /// Sets `setting` to the key's value, or to `value`. If the value is invalid, the key is reported as unsupported.
    void map(const std::string& key, const std::string& setting);
    void mapAs(const std::string& key, const std::string& setting, const Json& value);
    /// Maps each of `keys` to the setting of the same name in `section`.
    void mapInto(const std::string& section, std::string_view keys);
    /// Removes a setting that turned out to have no effect.
    void withdraw(const std::string& setting, const std::string& why);

    // A key keeps the first status that it gets, unless it is later marked unsupported.
    void mapped(const std::string& key, const std::string& detail);
    void unsupported(const std::string& key, const std::string& detail);
    /// Marks those of `keys` that the recipe sets as not needed.
    void notNeeded(std::string_view keys, const std::string& why);
    /// Marks every key that has no status yet as unknown.
    void listUnknown();
    void differs(std::string how) { report.differences.push_back(std::move(how)); }

    const Project& project() const { return project_; }
    /// The settings to write, by full key.
    const Json& settings() const { return settings_; }
    void set(const std::string& setting, const Json& value);
    /// Sets a data source, which is validated later with the whole project.
    void setSource(const std::string& setting, const Json& value) { settings_[setting] = value; }
    std::filesystem::path pathFromProject(const std::string& path) const { return folder_ / path; }
    /// Formats a path for the project file.
    std::string pathInProject(Location location, const std::filesystem::path& path) const;

private:
    template <typename Value>
    Value read(const std::string& key, Value value, Range range = {}) const {
        if (const YamlNode* node = find(key))
            readSetting({.key = key, .field = &value, .range = range}, *node, key, {});
        return value;
    }

    void store(const std::string& key, const std::string& setting, const YamlNode& value);
    void record(const std::string& key, RecipeEntry::KeyStatus status, const std::string& detail);

    std::filesystem::path folder_;
    YamlNode defaults_;
    Project project_;
    Json settings_ = Json::object();
    std::multimap<std::string, std::string> origins_;  ///< The recipe keys that each setting came from.
    mutable std::set<std::string> known_;              ///< Every key that was looked up, for suggestions after a typo.
};

// The stages of a conversion, in order. Each reads the settings that earlier stages made.
void convertModel(Conversion& recipe);
void convertRewards(Conversion& recipe);
void convertData(Conversion& recipe);
void convertWorkers(Conversion& recipe);
void convertBatch(Conversion& recipe);
void convertTraining(Conversion& recipe);
void convertObjective(Conversion& recipe);
void convertOtherKeys(Conversion& recipe);

/// The stage of an SFT recipe that stands for those of GRPO.
void convertSupervised(Conversion& recipe);

// Parts of those stages that GRPO and SFT share.
void convertSources(Conversion& recipe);
void chooseProcesses(Conversion& recipe, int64_t perProcess, int64_t groupSize);
void convertOptimizer(Conversion& recipe, const std::string& section);

}  // namespace cohort
