#include "records/project/recipe/recipe.h"

#include <QString>

#include <array>

#include "core/base/error.h"
#include "records/project/project_file.h"
#include "records/project/recipe/conversion.h"

namespace cohort {
namespace {

struct KeyStatusNames {
    RecipeEntry::KeyStatus status;
    const char* name;
    const char* heading;
};

// The statuses that need attention come last, so that they stay visible in a terminal.
constexpr std::array kKeyStatusNames{
    KeyStatusNames{RecipeEntry::KeyStatus::Mapped, "mapped", "Mapped"},
    KeyStatusNames{RecipeEntry::KeyStatus::NotNeeded, "not_needed", "Not needed here"},
    KeyStatusNames{RecipeEntry::KeyStatus::Unsupported, "unsupported", "Unsupported"},
    KeyStatusNames{RecipeEntry::KeyStatus::Unknown, "unknown", "Unknown"},
};

/// Replaces control characters, so that a recipe's text cannot end a comment or send escape codes to a terminal.
std::string onOneLine(const std::string& text) {
    QString line = QString::fromStdString(text);
    for (QChar& c : line) {
        if (c.category() == QChar::Other_Control || c.isSpace() || c.isNonCharacter()) c = ' ';
    }
    return line.toStdString();
}

std::string recipeAsProject(const Conversion& recipe) {
    std::string yaml = "# " + onOneLine("Imported from " + recipe.file.path.filename().string()) + '\n';
    for (const std::string& line : recipeReportLines(recipe.report, true))
        yaml += line.empty() ? "#\n" : "# " + line + '\n';
    yaml += concat("\nformat: ", kProjectFormat, '\n');

    Project blank;
    std::string section;
    for (const Setting& row : settingsOf(blank)) {
        if (!recipe.settings().contains(row.key)) continue;
        if (row.section() != section) yaml += '\n' + row.section() + ":\n";
        section = row.section();
        yaml += concat(section.empty() ? "" : "  ", row.name(), ": ", toFlowYaml(recipe.settings().at(row.key)), '\n');
    }
    if (!recipe.rewards.empty()) yaml += "\nrewards:\n";
    for (const Json& reward : recipe.rewards) yaml += "  - " + toFlowYaml(reward) + '\n';
    return yaml;
}

}  // namespace

ImportedRecipe importRecipe(const std::filesystem::path& recipe, const std::filesystem::path& projectFile,
                            const RecipeOptions& options) {
    Conversion conversion(RecipeFile::read(recipe), projectFile, options);
    const std::vector grpo{convertModel, convertRewards,  convertData,      convertWorkers,
                           convertBatch, convertTraining, convertObjective, convertOtherKeys};
    const std::vector sft{convertModel, convertSources, convertWorkers, convertSupervised, convertOtherKeys};
    for (const auto convert : conversion.dialect == Dialect::Sft ? sft : grpo) convert(conversion);
    ImportedRecipe imported{recipeAsProject(conversion), conversion.report};
    try {
        parseProject(imported.project, projectFile);
    } catch (const Error& error) {
        throw badInput(recipe.string(), concat("the converted project is invalid (", error.what(), ')'));
    }
    return imported;
}

std::vector<std::string> recipeReportLines(const RecipeReport& report, bool onlyDifferences) {
    std::vector<std::string> lines{
        concat("Read as ", report.dialect, ", since ", report.whyDialect, " (change with --from)"),
        concat("Assumed to run on ", report.processes, report.processes == 1 ? " process" : " processes", ", since ",
               report.whyProcesses, " (change with --processes)")};
    const auto addSection = [&](const std::string& heading, const std::vector<std::string>& items) {
        if (!items.empty()) lines.insert(lines.end(), {"", heading + ':'});
        for (const std::string& item : items) lines.push_back("  " + item);
    };
    for (const KeyStatusNames& words : kKeyStatusNames) {
        if (onlyDifferences && words.status < RecipeEntry::KeyStatus::Unsupported) continue;
        std::vector<std::string> items;
        for (const RecipeEntry& entry : report.entries) {
            if (entry.status != words.status) continue;
            items.push_back(concat(entry.key, entry.value.empty() ? "" : ": ", entry.value,
                                   entry.isDefault ? " (default)" : "",
                                   entry.status == RecipeEntry::KeyStatus::Mapped ? " -> " : " - ", entry.detail));
        }
        addSection(words.heading, items);
    }
    addSection("Other differences", report.differences);
    for (std::string& line : lines) line = onOneLine(line);
    return lines;
}

Json recipeReportJson(const RecipeReport& report) {
    Json json{{"dialect", report.dialect}, {"processes", report.processes}};
    for (const KeyStatusNames& words : kKeyStatusNames) {
        Json& entries = json[words.name] = Json::object();
        for (const RecipeEntry& entry : report.entries) {
            if (entry.status == words.status)
                entries[entry.key] = {{"default", entry.isDefault}, {"detail", entry.detail}};
        }
    }
    json["differences"] = report.differences;
    return json;
}

}  // namespace cohort
