#include "data/dataset.h"

#include <algorithm>

#include "base/files.h"
#include "data/builtin_tasks.h"
#include "data/json_lines.h"
#include "data/text_file.h"

namespace cohort {
namespace {

std::string readDataFile(const std::filesystem::path& file, const std::string& setting) {
    std::error_code ignored;
    const auto type = std::filesystem::status(file, ignored).type();
    if (type == std::filesystem::file_type::directory) {
        throw badInput(file.string(), "this is a folder", "set " + setting + " to a JSON Lines file");
    }
    if (type == std::filesystem::file_type::not_found) {
        // By now a name such as openai/gsm8k has become a path, and only its lack of an extension is left of it.
        const char* hint = file.has_extension() ? "" : ". Hub datasets are not read by name: save one as JSON Lines";
        throw badInput(file.string(), "no such file", "check " + setting + hint);
    }
    return readFile(file);
}

bool isMessage(const Json& message) {
    const auto isText = [&](const char* key) { return message.contains(key) && message.at(key).is_string(); };
    return isText("role") && (isText("content") || message.contains("tool_calls"));
}

void checkPrompt(const Row& row, const std::string& column) {
    if (row.prompt.is_string()) return;
    const std::string subject = "the column " + inQuotes(column);
    if (!row.prompt.is_array() || row.prompt.empty()) {
        throw badInput(row.where,
                       subject + (row.prompt.is_null() ? " is null" : " holds " + inQuotes(dumpJson(row.prompt))),
                       "a prompt is text or a list of {role, content}: mend the row or set data.prompt_column");
    }
    const auto broken = std::find_if_not(row.prompt.begin(), row.prompt.end(), isMessage);
    if (broken != row.prompt.end()) {
        throw badInput(row.where, concat("item ", broken - row.prompt.begin() + 1, " of ", subject, " is no message"),
                       R"(give it a "role" and a "content", both text)");
    }
}

}  // namespace

Dataset Dataset::open(const DataSource& source, const DataSettings& settings, Use use) {
    const std::string setting = use == Use::Train ? "data.train" : "data.eval";
    if (source.path.starts_with(kBuiltinTaskPrefix)) {
        const std::string usual = use == Use::Train ? "train" : "test";
        const std::string split = source.split.empty() ? usual : source.split;
        return {source.path + '/' + split, builtinTaskLines(source.path, split), DataSettings{}, false};
    }
    if (!source.split.empty()) throw badInput(source.path, "a file has no splits", "remove " + setting + ".split");
    const std::filesystem::path file = source.path;
    return {file.filename().string(), readDataFile(file, setting), settings, false};
}

Dataset Dataset::openCompletions(const std::filesystem::path& file, const DataSettings& settings) {
    return {file.filename().string(), readFile(file), settings, true};
}

Dataset::Dataset(std::string name, std::string bytes, const DataSettings& settings, bool hasCompletions)
    : name_(std::move(name)),
      bytes_(std::move(bytes)),
      promptColumn_(settings.promptColumn),
      answerColumn_(settings.answerColumn),
      hasCompletions_(hasCompletions) {
    refuseKnownOtherFormats(bytes_, name_);
    decoded_ = decodeWideText(bytes_, name_);
    if (text().find('\n') == std::string_view::npos) lineEnd_ = '\r';

    int64_t number = 1;
    for (size_t offset = 0; offset < text().size(); ++number) {
        const std::string_view line = lineAt(offset);
        if (!trimmed(line).empty()) lines_.push_back({offset, number});
        offset += line.size() + 1;
    }
    if (lines_.empty()) throw badInput(name_, "the file has no rows", "add one JSON object a line");
    row(0);
}

Row Dataset::row(int64_t index) const {
    const Line& place = lines_.at(index);
    const std::string_view line = lineAt(place.offset);
    Row result;
    result.index = index;
    result.where = name_ + ':' + std::to_string(place.number);
    result.columns = parseJsonLine(line, result.where, index == 0);

    const std::string column = hasCompletions_ && result.columns.contains("prompt") ? "prompt" : promptColumn_;
    if (!result.columns.contains(column)) throw missingColumn(result, column, "set data.prompt_column");
    result.prompt = result.columns.at(column);
    checkPrompt(result, column);
    result.answer = scalarAsWritten(line, result.columns, answerColumn_);
    if (hasCompletions_) completionText(result);
    return result;
}

std::vector<std::string> Dataset::columnNames() const {
    const Json columns = row(0).columns;
    std::vector<std::string> names;
    for (const auto& column : columns.items()) names.push_back(column.key());
    return names;
}

std::string_view Dataset::text() const {
    return withoutByteOrderMark(decoded_ ? *decoded_ : bytes_);
}

std::string_view Dataset::lineAt(size_t offset) const {
    const std::string_view rest = text().substr(offset);
    return rest.substr(0, rest.find(lineEnd_));
}

}  // namespace cohort
