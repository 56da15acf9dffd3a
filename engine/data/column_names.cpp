#include "data/column_names.h"

#include <QString>

#include <algorithm>

namespace cohort {
namespace {

bool isAmongFolded(std::string_view name, const std::vector<std::string>& names) {
    const std::string folded = foldedName(name);
    return std::any_of(names.begin(), names.end(), [&](const auto& other) { return foldedName(other) == folded; });
}

}  // namespace

std::string foldedName(std::string_view name) {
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

bool SoughtColumns::isPrompt(std::string_view name) const {
    return isAmongFolded(name, prompts);
}

bool SoughtColumns::isAnswer(std::string_view name) const {
    return isAmongFolded(name, answers);
}

}  // namespace cohort
