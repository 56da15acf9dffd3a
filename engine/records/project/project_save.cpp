#include <QFile>

#include <utility>

#include "core/base/error.h"
#include "core/base/files.h"
#include "inputs/reward/credentials.h"
#include "records/project/project_file.h"
#include "records/project/settings/setting.h"
#include "records/project/yaml/yaml_edit.h"

namespace cohort {
namespace {

Json rewardToJson(RewardSettings reward, const std::filesystem::path& folder) {
    if (reward.name.empty()) reward.name = defaultRewardName(reward);
    if (reward.url) reward.url = maskedUrl(*reward.url);
    Json values = Json::object();
    for (const auto& setting : settingsOf(reward)) {
        if (setting.appliesTo(reward)) values[setting.key] = settingValue(setting, folder);
    }
    return values;
}

/// Returns whether there was anything to mask.
bool maskAddresses(YamlNode& node) {
    const std::string before = std::exchange(node.text, maskedUrl(node.text));
    bool masked = node.text != before;
    for (YamlNode& child : node.children) masked = maskAddresses(child) || masked;
    return masked;
}

}  // namespace

std::string shareableProjectText(const std::string& text) {
    YamlNode root = parseYaml(text, "the project");
    maskAddresses(root);
    std::string yaml;
    for (const YamlNode& section : root.children) {
        yaml += toFlowYaml(section.key) + (section.children.empty() ? ": " + inlineYaml(section) : ":") + '\n';
        for (const YamlNode& entry : section.children) {
            const std::string lead = section.kind == YamlNode::Kind::List ? "-" : toFlowYaml(entry.key) + ':';
            yaml += concat("  ", lead, ' ', inlineYaml(entry), '\n');
        }
    }
    return yaml;
}

std::string shareableOverride(const std::string& assignment) {
    const size_t value = assignment.find('=') + 1;
    YamlNode node = parseYaml(assignment.substr(value), "--set", false);
    return maskAddresses(node) ? assignment.substr(0, value) + inlineYaml(node) : assignment;
}

std::string projectToYaml(const Project& project, const std::filesystem::path& folder) {
    Project copy = project;
    std::string yaml;
    std::string section;
    for (const auto& setting : settingsOf(copy)) {
        if (setting.section() != section) yaml += setting.section() + ":\n";
        section = setting.section();
        yaml +=
            (section.empty() ? "" : "  ") + setting.name() + ": " + toFlowYaml(settingValue(setting, folder)) + '\n';
    }
    yaml += project.rewards.empty() ? "rewards: []\n" : "rewards:\n";
    for (const auto& reward : project.rewards) {
        const Json values = rewardToJson(reward, folder);
        for (auto it = values.begin(); it != values.end(); ++it) {
            yaml += (it == values.begin() ? "  - " : "    ") + it.key() + ": " + toFlowYaml(*it) + '\n';
        }
    }
    return yaml;
}

Json projectToJson(const Project& project, const std::filesystem::path& folder) {
    Project copy = project;
    Json flat = Json::object();
    for (const auto& setting : settingsOf(copy)) flat[setting.key] = settingValue(setting, folder);
    for (const auto& reward : project.rewards) {
        const Json values = rewardToJson(reward, folder);
        const std::string prefix = "rewards." + values.at("name").get<std::string>() + '.';
        for (const auto& item : values.items()) flat[prefix + item.key()] = item.value();
    }
    return flat;
}

void writeNewProject(const std::filesystem::path& file, std::string_view text, const std::string& hint) {
    if (file.has_parent_path()) createFolders(file.parent_path());

    // Create the file exclusively, so that two writers cannot both succeed.
    QFile claim(QString::fromStdString(file.string()));
    if (!claim.open(QIODevice::WriteOnly | QIODevice::NewOnly)) {
        std::error_code ignored;
        if (std::filesystem::exists(std::filesystem::symlink_status(file, ignored))) {
            throw badInput(file.string(), "this already exists", hint);
        }
        throw failure(file.string(), "cannot write (" + claim.errorString().toStdString() + ")", "use another folder");
    }
    try {
        writeFileAtomically(file, text);
    } catch (const Error&) {
        claim.remove();
        throw;
    }
}

}  // namespace cohort
