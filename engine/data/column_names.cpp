#include "data/column_names.h"

#include <QString>

#include <algorithm>

#include "base/strings.h"

namespace cohort {
namespace {

bool isAmongFolded(std::string_view name, const std::vector<std::string>& names) {
    const std::string folded = foldedName(name);
    return std::any_of(names.begin(), names.end(), [&](const auto& other) { return foldedName(other) == folded; });
}

}  // namespace

std::string foldedName(std::string_view name) {
    const auto isPrintableAscii = [](char c) { return c >= ' ' && c <= '~'; };
    if (std::all_of(name.begin(), name.end(), isPrintableAscii)) return lowered(trimmed(name));
    return QString::fromUtf8(name.data(), std::ssize(name)).trimmed().toCaseFolded().toStdString();
}

std::optional<std::string> findColumn(const Json& columns, const std::string& name) {
    if (columns.contains(name)) return name;
    const std::string folded = foldedName(name);
    std::optional<std::string> found;
    for (auto column = columns.begin(); column != columns.end(); ++column) {
        if (foldedName(column.key()) != folded) continue;
        if (found) return std::nullopt;
        found = column.key();
    }
    return found;
}

std::vector<std::string> likelyColumns(const Json& columns, const std::vector<std::string>& names,
                                       bool (*suitable)(const Json& value)) {
    std::vector<std::string> found;
    for (const std::string& name : names) {
        if (const auto column = findColumn(columns, name)) found.push_back(*column);
    }
    std::stable_partition(found.begin(), found.end(), [&](const std::string& column) {
        return foldedName(column) == names.front() || suitable(columns.at(column));
    });
    return found;
}

SoughtColumns SoughtColumns::of(const DataSettings& settings) {
    SoughtColumns sought{{settings.promptColumn}, {settings.answerColumn}};
    if (settings.autoPromptColumn) {
        sought.prompts = {"prompt",       "question",      "problem", "query", "instruction", "messages",
                          "conversation", "conversations", "input",   "text",  "prompts",     "questions"};
    }
    // A bare answer comes before a worked solution.
    if (settings.autoAnswerColumn) {
        sought.answers = {"answer", "final_answer", "expected_answer", "ground_truth", "gold_answer", "gold",
                          "target", "solution",     "label",           "output",       "answers"};
    }
    return sought;
}

bool SoughtColumns::isPrompt(std::string_view name) const {
    return isAmongFolded(name, prompts);
}

bool SoughtColumns::isAnswer(std::string_view name) const {
    return isAmongFolded(name, answers);
}

}  // namespace cohort
