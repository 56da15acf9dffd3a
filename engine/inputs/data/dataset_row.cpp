// Converts a row of the file into a prompt and an answer.
#include <algorithm>

#include "inputs/data/dataset.h"
#include "inputs/data/formats/cell_literal.h"
#include "inputs/data/formats/cell_types.h"
#include "inputs/data/prompt_layout.h"
#include "inputs/text/messages.h"

namespace cohort {
namespace {

/// A column named `tools` that holds anything but a list of schemas is ordinary data.
Json toolsOf(const Json& columns) {
    const auto cell = columns.find("tools");
    if (cell == columns.end()) return {};
    const Json tools = cell->is_string() ? parseLiteral(cell->get_ref<const std::string&>()).value_or(Json()) : *cell;
    const auto isSchema = [](const Json& tool) { return tool.is_object(); };
    return tools.is_array() && !tools.empty() && std::all_of(tools.begin(), tools.end(), isSchema) ? tools : Json();
}

std::string scalarText(const Json& value) {
    return value.is_string() ? value.get<std::string>() : dumpJson(value);
}

/// A list of identical strings, such as ["81"], or of a single number counts as one answer.
void readAnswerList(Row& row) {
    const Json& list = row.answerValue;
    if (list.empty() ||
        !std::all_of(list.begin(), list.end(), [](const Json& item) { return item.is_string() || item.is_number(); }))
        return;
    row.hasSeveralAnswers = list.size() > 1 && (list.front().is_number() ||
                                                std::count(list.begin(), list.end(), list.front()) < std::ssize(list));
    row.answer = row.hasSeveralAnswers ? dumpJson(list) : scalarText(list.front());
}

}  // namespace

Row Dataset::row(int64_t index) const {
    Row result{.index = index,
               .where = table_->where(index),
               .columns = table_->columns(index),
               .pythonTypes = table_->pythonTypes(index)};
    if (table_->isFlat())
        result.cellText = [table = table_, index](const std::string& column) {
            return table->asWritten(index, column);
        };
    result.prompt = promptOf(result);
    if (settings_.textAsMessages && result.prompt.is_string()) {
        result.prompt = Json::array({chatMessage("user", result.prompt)});
        if (settings_.systemPrompt)
            result.prompt.insert(result.prompt.begin(), chatMessage("system", *settings_.systemPrompt));
    }
    if (settings_.tools) result.tools = toolsOf(result.columns);

    // Look for the completion first, because readAnswer may add a column that the file does not have.
    const auto completion = hasCompletions_ ? findColumn(result.columns, "completion") : std::nullopt;
    readAnswer(result);
    if (completion) {
        const Json text = textOrChat(result, *completion);
        result.columns["completion"] = text.is_null() && table_->isFlat() ? Json("") : text;
    }
    if (hasCompletions_) completionText(result);
    return result;
}

Json Dataset::splitKey(int64_t index) const {
    const Row cells{.index = index, .where = table_->where(index), .columns = table_->columns(index)};
    if (!hasPrompts_) return dumpJson(cells.columns);
    if (!template_) return promptOf(cells);
    const Json variables = templateVariables(*template_, index, cells.columns);
    return scalarText(variables.size() == 1 ? variables.front() : variables);
}

Json Dataset::promptOf(const Row& row) const {
    if (!hasPrompts_) return Json::array({chatMessage("user", "")});
    if (template_) return render(*template_, row);
    const Json& columns = row.columns;
    const std::string& name = settings_.promptColumn;
    auto column = hasCompletions_ && columns.contains("prompt") ? "prompt" : findColumn(columns, name);
    const auto nested = column ? std::nullopt : findCell(columns, name);
    if (!column && !nested && hasCompletions_) column = findColumn(columns, "prompt");
    if (!column && !nested) throw missingColumn(row, name, "set data.prompt_column");

    Json prompt = column ? textOrChat(row, *column) : nested->is_number() ? Json(dumpJson(*nested)) : *nested;
    if (prompt.is_string()) return prompt;
    const std::string subject = "the column " + inQuotes(column.value_or(name));
    if (prompt.is_array() && !prompt.empty()) return standardMessages(std::move(prompt), row.where, subject);
    throw badInput(row.where, subject + (prompt.is_null() ? " is empty" : " holds " + inQuotes(dumpJson(prompt))),
                   "a prompt is text or a list of {role, content}: correct the row, or set data.prompt_column or "
                   "data.prompt_template");
}

std::string Dataset::render(const PromptTemplate& text, const Row& row) const {
    return text.render(templateVariables(text, row.index, row.columns), row.where);
}

Json Dataset::templateVariables(const PromptTemplate& text, int64_t index, const Json& columns) const {
    return text.variablesFor(columns, [&](const std::string& column) -> Json {
        const Json& value = columns.at(column);
        if (value.is_string() && isChoicesColumn(column)) return parseLiteral(value.get<std::string>()).value_or(value);
        if (!value.is_number_float() && !(table_->isFlat() && (value.is_number() || value.is_null()))) return value;
        // Cells are rendered as they are written, so 007, 18.50 and N/A are unchanged.
        const std::string written = table_->asWritten(index, column).value_or("");
        const Json number = Json::parse(written, nullptr, /*allow_exceptions=*/false);
        return number.is_number() && dumpJson(number) == written ? number : Json(written);
    });
}

void Dataset::readAnswer(Row& row) const {
    const std::string& name = settings_.answerColumn;
    auto cell = findCell(row.columns, name);
    if (!cell) return;
    const Json& value = row.answerValue = std::move(*cell);
    const auto column = findColumn(row.columns, name);
    const bool isCsvCell = column && table_->isFlat();
    if (value.is_array()) {
        readAnswerList(row);
    } else if (isCsvCell || (column && value.is_primitive() && !value.is_string())) {
        row.answer = table_->asWritten(row.index, *column);
    } else if (value.is_primitive() && !value.is_null()) {
        row.answer = scalarText(value);
    }

    const bool asksTable = isCsvCell && settings_.decimalSeparator == "auto";
    row.hasDecimalCommas = asksTable ? table_->hasDecimalCommas(row.index, *column) : decimalCommas_;
    if (row.hasDecimalCommas && row.answer && (isCsvCell || value.is_string())) {
        if (auto converted = fromDecimalComma(*row.answer))
            row.writtenAnswer = std::exchange(row.answer, std::move(converted));
    }

    // Rewards look up the answer column by the name in the project's settings.
    if (column == name) return;
    row.columns[name] = value;
    if (column && row.pythonTypes.contains(*column)) row.pythonTypes[name] = Json(row.pythonTypes.at(*column));
}

Json Dataset::textOrChat(const Row& row, const std::string& column) const {
    const Json& value = row.columns.at(column);
    if (!table_->isFlat() && !value.is_number()) return value;
    const auto text = table_->asWritten(row.index, column);
    return text ? textOrMessages(*text, row.where) : Json();
}

}  // namespace cohort
