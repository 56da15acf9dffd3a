#include "project/reward_text.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "project/project_file.h"
#include "project/setting.h"

namespace cohort {
namespace {

constexpr std::string_view kRewardsKey = "rewards:";

/// From the line of the key to the last line that belongs to it. Comments at the margin after that are the next key's.
std::optional<std::pair<size_t, size_t>> findRewardsBlock(std::string_view text) {
    std::optional<std::pair<size_t, size_t>> block;
    for (size_t at = 0, end = 0; at < text.size(); at = end) {
        end = std::min(text.find('\n', at), text.size() - 1) + 1;
        const std::string_view line = text.substr(at, end - at);
        if (!block) {
            if (line.starts_with(kRewardsKey)) block = {at, end};
        } else if (!trimmed(line).empty() && !line.starts_with('#')) {
            if (line.starts_with("---") || std::string_view(" \t-]").find(line[0]) == std::string_view::npos) break;
            block->second = end;
        }
    }
    return block;
}

bool equalYaml(const YamlNode& a, const YamlNode& b) {
    return a.kind == b.kind && a.key == b.key && a.text == b.text && a.quoted == b.quoted &&
           std::equal(a.children.begin(), a.children.end(), b.children.begin(), b.children.end(), equalYaml);
}

std::string endingInNewline(std::string text) {
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    return text;
}

/// `all` includes the keys of its type that have their defaults.
std::string rewardItem(RewardSettings reward, const std::filesystem::path& folder, const std::string& indent,
                       bool all) {
    RewardSettings plain{.name = defaultRewardName(reward), .workingFolder = folder};
    const std::vector<Setting> defaults = settingsOf(plain);
    const std::vector<Setting> table = settingsOf(reward);
    std::string yaml;
    for (size_t i = 0; i < table.size(); ++i) {
        const Setting& row = table[i];
        if (!row.appliesTo(reward)) continue;
        const Json value = settingValue(row, folder);
        const bool offered = all && !row.onlyFor.empty() && row.location == Location::None;
        if (!row.required && !offered && row.key != "weight" && value == settingValue(defaults[i], folder)) continue;
        yaml += concat(indent, yaml.empty() ? "- " : "  ", row.key, ": ", toFlowYaml(value), '\n');
    }
    return yaml;
}

RewardSettings exampleReward(const std::string& type, const std::filesystem::path& folder) {
    RewardSettings reward{.type = type,
                          .workingFolder = folder,
                          .pattern = "^[0-9]+$",
                          .maxLength = 64,
                          .softPunishCache = 16,
                          .url = "http://localhost:8000/score"};
    if (type == "python") {
        reward.file = folder / "rewards.py";
        reward.function = "reward";
    }
    return reward;
}

}  // namespace

std::vector<RewardSettings> parseRewardsBlock(const std::string& block, const std::filesystem::path& folder) {
    const auto file = folder / "rewards";
    try {
        for (const YamlNode& entry : parseYaml(block, file.string()).children) {
            if (entry.key == "rewards") continue;
            throw badInput(entry.where, "only rewards belong here", "begin with rewards: and indent its list under it");
        }
        return parseProject(block, file, {"model.name=builtin:tiny", "data.train=builtin:copy"}).rewards;
    } catch (const Error& error) {
        const std::string_view message = error.what();
        if (!message.starts_with(file.string() + ':')) throw;
        const std::string_view rest = message.substr(file.string().size() + 1);
        throw badInput("", rest.starts_with(' ') ? std::string(trimmed(rest)) : concat("line ", rest));
    }
}

std::string rewardsToYaml(const std::vector<RewardSettings>& rewards, const std::filesystem::path& folder) {
    const std::filesystem::path real = folder.empty() ? folder : realFolder(folder);
    std::string yaml = concat(kRewardsKey, '\n');
    for (const RewardSettings& reward : rewards) yaml += rewardItem(reward, real, "  ", false);
    return yaml;
}

std::string withAnotherReward(const std::string& block, const std::string& type, const std::filesystem::path& folder) {
    const bool blank = trimmed(block).empty() || trimmed(block) == kRewardsKey;
    const auto rewards = blank ? std::vector<RewardSettings>() : parseRewardsBlock(block, folder);
    const std::filesystem::path real = realFolder(folder);
    RewardSettings added = exampleReward(type, real);
    added.name = defaultRewardName(added);
    const auto isTaken = [&](const RewardSettings& reward) { return reward.name == added.name; };
    for (int number = 2; std::any_of(rewards.begin(), rewards.end(), isTaken); ++number)
        added.name = concat(defaultRewardName(added), '_', number);

    std::istringstream lines(block);
    for (std::string line; std::getline(lines, line);) {
        if (!trimmed(line).starts_with("- ")) continue;
        return endingInNewline(block) + rewardItem(added, real, line.substr(0, line.find('-')), true);
    }
    return rewardsToYaml(rewards, folder) + rewardItem(added, real, "  ", true);
}

std::string rewardsBlockOf(const std::string& project, const std::vector<RewardSettings>& rewards,
                           const std::filesystem::path& folder) {
    std::string plain = rewardsToYaml(rewards, folder);
    const auto found = findRewardsBlock(project);
    if (!found) return plain;
    std::string written = endingInNewline(project.substr(found->first, found->second - found->first));
    try {
        if (rewardsToYaml(parseRewardsBlock(written, folder), folder) == plain) return written;
    } catch (const Error&) {
        // It refers to an anchor elsewhere in the file.
    }
    return plain;
}

std::string withRewardsBlock(const std::string& project, const std::string& block, const std::filesystem::path& file) {
    parseRewardsBlock(block, file.parent_path());
    std::string lines = endingInNewline(block);
    if (project.find("\r\n") != std::string::npos) {
        std::erase(lines, '\r');
        for (size_t at = 0; (at = lines.find('\n', at)) != std::string::npos; at += 2) lines.insert(at, 1, '\r');
    }
    const auto found = findRewardsBlock(project);
    std::string edited = found ? project.substr(0, found->first) + lines + project.substr(found->second)
                               : endingInNewline(project) + lines;

    YamlNode wanted = parseYaml(project, file.string());
    const YamlNode rewards = parseYaml(block, file.string()).children.at(0);
    if (YamlNode* old = wanted.find("rewards")) {
        *old = rewards;
    } else {
        wanted.children.push_back(rewards);
    }
    try {
        if (equalYaml(parseYaml(edited, file.string()), wanted)) return edited;
    } catch (const Error&) {
        // Reported below: the place that it names is in a text that the user never sees.
    }
    throw badInput(file.string(), "its rewards cannot be replaced without changing something else",
                   "copy them into the project's YAML yourself");
}

}  // namespace cohort
