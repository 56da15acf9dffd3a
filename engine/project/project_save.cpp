#include <QFile>

#include "base/error.h"
#include "base/files.h"
#include "project/project_file.h"
#include "project/setting.h"

namespace cohort {
namespace {

Json rewardToJson(RewardSettings reward, const std::filesystem::path& folder) {
    if (reward.name.empty()) reward.name = defaultRewardName(reward);
    Json values = Json::object();
    for (const auto& setting : settingsOf(reward)) {
        if (setting.appliesTo(reward)) values[setting.key] = settingValue(setting, folder);
    }
    return values;
}

}  // namespace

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
    yaml += "rewards:\n";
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

void writeNewProject(const std::filesystem::path& file, std::string_view text, const std::string& mend) {
    if (file.has_parent_path()) createFolders(file.parent_path());

    // Claiming the name and checking that it is free are one step, so two writers cannot both win.
    QFile claim(QString::fromStdString(file.string()));
    if (!claim.open(QIODevice::WriteOnly | QIODevice::NewOnly)) {
        std::error_code ignored;
        if (std::filesystem::exists(std::filesystem::symlink_status(file, ignored))) {
            throw badInput(file.string(), "this already exists", mend);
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
