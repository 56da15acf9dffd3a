#include "records/project/settings/key_lookup.h"

#include <algorithm>

namespace cohort {
namespace {

/// Returns the key or section that `name` in `section` most likely means, considering other trainers' names too.
std::optional<std::string> likelyKey(const SettingTable& table, const std::string& section, const std::string& name,
                                     bool atTop) {
    std::vector<std::string> words;
    std::vector<std::string> meanings;
    const auto offer = [&](const std::string& word, const std::string& meaning) {
        words.push_back(word);
        meanings.push_back(meaning);
    };
    if (atTop) offer("rewards", "rewards");
    // The first of equally close words wins. So keys from the same section go first, and the warm start's, which share
    // their names with GRPO's, go last.
    const auto priority = [&](const Setting& row) {
        return row.section() == section ? 0 : row.section() == "warm_start" ? 2 : 1;
    };
    for (const int turn : {0, 1, 2}) {
        for (const auto& row : table) {
            if (priority(row) != turn) continue;
            if (atTop && turn > 0) offer(row.section(), row.section());
            offer(row.name(), row.key);
            if (std::count(row.otherNames.begin(), row.otherNames.end(), name) > 0) offer(name, row.key);
        }
    }
    const auto word = nearest(name, words);
    if (!word) return std::nullopt;
    return meanings[std::find(words.begin(), words.end(), *word) - words.begin()];
}

}  // namespace

const Setting* findSetting(const SettingTable& table, const std::string& key) {
    const auto found = std::find_if(table.begin(), table.end(), [&](const Setting& row) { return row.key == key; });
    return found == table.end() ? nullptr : &*found;
}

std::string keysOf(const SettingTable& table, const std::string& section) {
    std::vector<std::string> names;
    for (const auto& row : table) {
        if (row.section() == section) names.push_back(row.name());
    }
    return join(names);
}

Error unknownKey(const SettingTable& table, const std::string& section, const YamlNode& entry) {
    const std::string key = section.empty() ? entry.key : section + '.' + entry.key;
    std::string hint =
        section.empty() ? "see docs/reference/settings.md for the keys" : section + " takes " + keysOf(table, section);
    if (const Setting* setting = findSetting(table, key)) {
        hint = "write " + setting->name() + " indented under " + setting->section() + ':';
    } else if (const auto likely = likelyKey(table, section, entry.key, section.empty())) {
        hint = "did you mean " + inQuotes(*likely) + '?';
    }
    return badInput(entry.where, "unknown key " + inQuotes(key), hint);
}

Error unknownRewardKey(const YamlNode& entry, const std::string& prefix, const std::string& type,
                       const SettingTable& table, const SettingTable& accepted) {
    const std::string takes = "this reward takes " + keysOf(accepted, "");
    if (const Setting* other = findSetting(table, entry.key)) {
        return badInput(
            entry.where,
            concat(prefix, entry.key, " is a key of ", other->onlyFor, " rewards, not of ", type, " rewards"), takes);
    }
    const auto likely = likelyKey(accepted, "", entry.key, false);
    return badInput(entry.where, "unknown key " + inQuotes(prefix + entry.key),
                    likely ? "did you mean " + inQuotes(prefix + *likely) + '?' : takes);
}

}  // namespace cohort
