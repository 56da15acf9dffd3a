#include "core/base/strings.h"
#include "records/project/settings/setting.h"

namespace cohort {
namespace {

constexpr std::string_view kReferenceIntroduction = R"(# Settings

<!-- Generated from engine/records/project/settings/settings_table.cpp. To update: COHORT_UPDATE_DOCS=1 build/bin/test_project -->

A project is one YAML file. Only `model.name`, `data.train` and `rewards` must be given, and with an
[environment](../guides/agents.md) only the first:

```yaml
model: {name: HuggingFaceTB/SmolLM2-135M-Instruct}
data: {train: train.jsonl}
rewards:
  - type: math
```

`--set section.key=VALUE` overrides a key, and can be repeated. VALUE is YAML. A reward's key is `rewards.NAME.key`.

```sh
cohort --no-gui train project.yaml --set optimizer.learning_rate=3e-5 --set rewards.math.weight=2
```

Paths are relative to the project file, even with `--set`, and `~` is your home folder. `model.name` or
`lora.adapter` is a folder if one of that name exists or it looks like a path (`./model`, `/a/b`); otherwise it is a
Hugging Face id.

Setting a key that has no effect gives a warning, or an error if it belongs to another method.
A run folder's `project.yaml` lists every setting, and loads as a project.
)";

std::string referenceHeading(const std::string& title) {
    return "\n## " + title + "\n\n| Key | Default | Takes | Meaning |\n|---|---|---|---|\n";
}

std::string referenceRow(const Setting& setting) {
    std::string byDefault = '`' + toFlowYaml(settingValue(setting)) + '`';
    if (!setting.defaultText.empty()) byDefault = setting.defaultText;
    if (setting.required) byDefault = "required";

    std::vector<std::string> spellings;
    for (const auto& [spelling, choice] : setting.spellings) spellings.push_back(spelling);
    std::vector<std::string> conditions;
    conditions.reserve(setting.activeIf.size());
    for (const Condition& condition : setting.activeIf) conditions.emplace_back(condition.text);
    return concat("| `", setting.name(), "` | ", byDefault, " | ", acceptedValues(setting),
                  spellings.empty() ? "" : " (also spelt " + join(spellings) + ")", " | ", setting.help,
                  conditions.empty() ? "" : " Used only if " + join(conditions, "; ") + '.', " |\n");
}

}  // namespace

std::string settingsReference() {
    std::string page(kReferenceIntroduction);
    std::string title;
    const auto add = [&](const std::string& under, const Setting& setting) {
        if (under != title) page += referenceHeading(under);
        title = under;
        page += referenceRow(setting);
    };
    Project project;
    for (const auto& setting : settingsOf(project))
        add(setting.section().empty() ? "Top level" : setting.section(), setting);
    RewardSettings reward;
    for (const auto& setting : settingsOf(reward)) {
        add(setting.onlyFor.empty() ? "rewards" : "rewards of type " + setting.onlyFor, setting);
    }
    return page;
}

}  // namespace cohort
