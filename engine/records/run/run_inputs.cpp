#include "records/run/run_inputs.h"

#include "core/base/error.h"
#include "inputs/data/formats/text_file.h"
#include "inputs/hub/file_hash.h"
#include "records/project/project_file.h"
#include "records/run/run_project.h"

namespace cohort {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInheritedSettings = "settings.yaml";

fs::path earlierInputs(const RunLayout& run, int64_t step) {
    return run.inputs() / (kEarlierInputsPrefix + RunLayout::stepName(step));
}

std::map<int64_t, fs::path> inheritedSettingsFiles(const RunLayout& run) {
    auto files = RunLayout::stepsIn(run.inputs(), "", kEarlierInputsPrefix);
    for (auto& entry : files) entry.second /= kInheritedSettings;
    std::erase_if(files, [](const auto& entry) { return !fs::exists(entry.second); });
    return files;
}

/// Rewards from the same source folder share one folder in `inputs/`, which mirrors the common parent of their modules.
void copyRewardCode(const RunLayout& run, std::vector<RewardSettings>& rewards, const std::vector<RewardCode>& code) {
    struct Copy {
        fs::path from;
        fs::path to;
    };
    std::map<fs::path, Copy> copies;
    for (size_t i = 0; i < code.size(); ++i) {
        if (code[i].empty()) continue;
        const fs::path folder = originalFileOf(rewards[i]).parent_path();
        const fs::path next = copies.empty() ? run.inputs() : run.inputs() / concat("rewards-", copies.size() + 1);
        fs::path& root = copies.try_emplace(folder, Copy{folder, next}).first->second.from;
        for (const auto& module : code[i]) {
            while (!isInside(module.first, root)) root = root.parent_path();
        }
    }
    for (size_t i = 0; i < code.size(); ++i) {
        if (code[i].empty()) continue;
        RewardSettings& reward = rewards[i];
        reward.originalFile = originalFileOf(reward);
        const Copy& copy = copies.at(reward.originalFile.parent_path());
        reward.file = copy.to / reward.originalFile.lexically_relative(copy.from);
        recordCode(reward, code[i], copy.to);
    }
}

}  // namespace

void copyInputs(const RunLayout& run, Project& project, const RunInputs& inputs) {
    createFolders(run.inputs());
    writeFileAtomically(run.inputs() / "project.yaml", shareableProjectText(inputs.projectText),
                        permissionsOf(inputs.projectFile));
    if (const auto file = chatTemplateFile(project.model)) {
        const fs::path copy = run.inputs() / "chat_template.jinja";
        writeFileAtomically(copy, readTextFile(*file), permissionsOf(*file));
        project.model.chatTemplate = copy.string();
    }
    std::vector<RewardSettings> settings = project.codeSettings();
    copyRewardCode(run, settings, inputs.code);
    project.setCodeSettings(std::move(settings));
}

std::optional<fs::perms> permissionsOf(const fs::path& file) {
    std::error_code missing;
    const fs::file_status status = fs::status(file, missing);
    return fs::is_regular_file(status) ? std::optional(status.permissions()) : std::nullopt;
}

bool addRewardCode(const std::vector<RewardSettings>& rewards, const std::vector<RewardCode>& code) {
    bool added = false;
    for (size_t i = 0; i < code.size(); ++i)
        added = recordCode(rewards.at(i), code[i], recordedCodeFolder(rewards.at(i))) || added;
    return added;
}

void replaceRewardCode(const RunLayout& run, int64_t step, std::vector<RewardSettings>& rewards,
                       const std::vector<RewardCode>& code) {
    const fs::path kept = earlierInputs(run, step);
    const bool scoredAnyStep = step > 0 && !fs::exists(kept);
    const std::vector<fs::path> entries(fs::directory_iterator(run.inputs()), {});
    for (const fs::path& entry : entries) {
        const bool isCode = fs::is_directory(entry)
                                ? !entry.filename().string().starts_with(kEarlierInputsPrefix)
                                : entry.extension() == ".py" || entry.extension() == kCodeHashSuffix;
        if (!isCode) continue;
        if (scoredAnyStep) {
            createFolders(kept);
            renameDurably(entry, kept / entry.filename());
        } else {
            fs::remove_all(entry);
        }
    }
    copyRewardCode(run, rewards, code);
}

void inheritSettings(const RunLayout& parent, const RunLayout& fork, int64_t step) {
    std::map<int64_t, Project> settings = inheritedSettings(parent);
    settings.emplace(step, loadRunProject(parent));
    for (const auto& [last, project] : settings) {
        createFolders(earlierInputs(fork, last));
        writeFileAtomically(earlierInputs(fork, last) / kInheritedSettings, projectToYaml(project, parent.folder));
    }
}

std::map<int64_t, Project> inheritedSettings(const RunLayout& run) {
    std::map<int64_t, Project> settings;
    for (const auto& [step, file] : inheritedSettingsFiles(run))
        settings[step] = parseProject(readTextFile(file), run.project());
    return settings;
}

InputHashes hashInputCopies(const RunLayout& run) {
    InputHashes hashes;
    std::error_code missing;
    for (const auto& entry : fs::recursive_directory_iterator(run.inputs(), missing)) {
        const fs::path& file = entry.path();
        if (file.extension() != ".py" && file.extension() != ".jinja" && file.extension() != kCodeHashSuffix) continue;
        hashes[file.lexically_relative(run.folder).string()] = sha256OfFile(file, {});
    }
    return hashes;
}

}  // namespace cohort
