#include "data/dataset.h"

#include <algorithm>

#include "data/builtin_tasks.h"
#include "data/chat_cell.h"

namespace cohort {
namespace {

std::string readNamedFile(const std::filesystem::path& file, const std::string& setting) {
    std::error_code ignored;
    const auto type = std::filesystem::status(file, ignored).type();
    if (type == std::filesystem::file_type::directory) {
        throw badInput(file.string(), "this is a folder", "set " + setting + " to a file");
    }
    if (type == std::filesystem::file_type::not_found) {
        const char* hint = file.has_extension() ? "" : ". For a hub dataset, write {path: owner/name, revision: main}";
        throw badInput(file.string(), "no such file", "check " + setting + hint);
    }
    if (type == std::filesystem::file_type::character || type == std::filesystem::file_type::block) {
        throw badInput(file.string(), "this is a device", "set " + setting + " to a file");
    }
    return readDataFile(file);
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
                       subject + (row.prompt.is_null() ? " is empty" : " holds " + inQuotes(dumpJson(row.prompt))),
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
        Dataset task(source.path + '/' + split, builtinTaskLines(source.path, split), DataSettings{}, false);
        task.isBuiltin_ = true;
        return task;
    }
    const std::filesystem::path file = source.path;
    if (std::error_code ignored; std::filesystem::exists(file, ignored)) {
        if (!source.split.empty()) throw badInput(source.path, "a file has no splits", "remove " + setting + ".split");
        if (!source.config.empty()) {
            throw badInput(source.path, "a file has no configs", "remove " + setting + ".config");
        }
    }
    return {file.filename().string(), readNamedFile(file, setting), settings, false};
}

Dataset Dataset::open(std::string name, const std::vector<SlicedShards>& parts, const DataSettings& settings) {
    Dataset data(std::move(name), settings, false);
    auto table = joinShards(parts, data.soughtColumns(settings), data.recent_);
    if (table->size() == 0) throw badInput(data.name_, "this split has no rows", "choose another, or a wider slice");
    data.adopt(std::move(table), settings);
    return data;
}

Dataset Dataset::openCompletions(const std::filesystem::path& file, const DataSettings& settings) {
    return {file.filename().string(), readDataFile(file), settings, true};
}

Dataset::Dataset(std::string name, const DataSettings& settings, bool hasCompletions)
    : name_(std::move(name)),
      promptColumn_(settings.promptColumn),
      answerColumn_(settings.answerColumn),
      hasCompletions_(hasCompletions) {}

Dataset::Dataset(std::string name, std::string bytes, const DataSettings& settings, bool hasCompletions)
    : Dataset(std::move(name), settings, hasCompletions) {
    adopt(readTable(name_, std::move(bytes), soughtColumns(settings), recent_), settings);
}

SoughtColumns Dataset::soughtColumns(const DataSettings& settings) const {
    SoughtColumns sought = SoughtColumns::of(settings);
    if (hasCompletions_ && !sought.isPrompt("prompt")) sought.prompts.insert(sought.prompts.begin(), "prompt");
    return sought;
}

void Dataset::adopt(std::shared_ptr<const DataTable> table, const DataSettings& settings) {
    table_ = std::move(table);
    if (size() == 0) {
        throw badInput(name_, "the file has no rows", "add one JSON object a line, or rows of CSV under a header");
    }
    notes_ = table_->notes();
    chooseColumns(settings, soughtColumns(settings));
    const Json prompt = row(0).prompt;
    // Such a column is usually data for supervised training, and the model would be shown the answer.
    if (settings.autoPromptColumn && foldedName(promptColumn_) != "prompt" && prompt.is_array() &&
        prompt.back().at("role") == "assistant") {
        throw badInput(
            table_->where(0),
            concat("the chat in ", inQuotes(promptColumn_), " ends with the assistant's reply, so it may be no prompt"),
            "remove the replies, or set data.prompt_column to that column to have them continued");
    }
}

void Dataset::chooseColumns(const DataSettings& settings, const SoughtColumns& sought) {
    const Json columns = table_->columns(0);
    const auto choose = [&](std::string& column, const std::string& role, std::vector<std::string> likely) {
        if (likely.empty() || likely.front() == column) return;
        column = likely.front();
        likely.erase(likely.begin());
        notes_.push_back(concat(name_, ": the ", role, " is the column ", inQuotes(column),
                                likely.empty() ? "" : ", not " + joinQuoted(likely), "; set data.", role,
                                "_column for another"));
    };
    if (settings.autoPromptColumn) {
        const auto isPrompt = [](const Json& value) { return value.is_string() || value.is_array(); };
        choose(promptColumn_, "prompt", likelyColumns(columns, sought.prompts, isPrompt));
    }
    if (settings.autoAnswerColumn) {
        auto likely = likelyColumns(columns, sought.answers, [](const Json& value) { return value.is_primitive(); });
        if (const auto prompt = findColumn(columns, promptColumn_)) std::erase(likely, *prompt);
        choose(answerColumn_, "answer", std::move(likely));
    }
}

void Dataset::settleColumns(DataSettings& settings) const {
    if (isBuiltin_) return;
    settings.promptColumn = promptColumn_;
    settings.answerColumn = answerColumn_;
    settings.autoPromptColumn = settings.autoAnswerColumn = false;
}

Dataset Dataset::complement() const {
    Dataset other = *this;
    other.leftOut_.resize(size());
    other.leftOut_.flip();
    other.name_ += " (held out)";
    return other;
}

Row Dataset::row(int64_t index) const {
    Row result{.index = index,
               .where = table_->where(index),
               .columns = table_->columns(index),
               .pythonTypes = table_->pythonTypes(index)};
    Json& columns = result.columns;

    auto prompt = hasCompletions_ && columns.contains("prompt") ? "prompt" : findColumn(columns, promptColumn_);
    if (!prompt && hasCompletions_) prompt = findColumn(columns, "prompt");
    if (!prompt) throw missingColumn(result, promptColumn_, "set data.prompt_column");
    result.prompt = textOrChat(result, *prompt);
    checkPrompt(result, *prompt);

    // Before the row gains a column that the file does not have.
    const auto completion = hasCompletions_ ? findColumn(columns, "completion") : std::nullopt;
    if (const auto answer = findColumn(columns, answerColumn_)) {
        const Json& value = columns.at(*answer);
        if (value.is_string() && !table_->isFlat()) {
            result.answer = value.get<std::string>();
        } else if (!value.is_structured()) {
            result.answer = table_->asWritten(index, *answer);
        }
        // Rewards look for it as the project spells it.
        for (Json* byColumn : {&columns, &result.pythonTypes}) {
            if (*answer == answerColumn_ || !byColumn->contains(*answer)) continue;
            Json copy = byColumn->at(*answer);
            (*byColumn)[answerColumn_] = std::move(copy);
        }
    }
    if (completion) {
        const Json text = textOrChat(result, *completion);
        columns["completion"] = text.is_null() && table_->isFlat() ? Json("") : text;
    }
    if (hasCompletions_) completionText(result);
    return result;
}

Json Dataset::textOrChat(const Row& row, const std::string& column) const {
    const Json& value = row.columns.at(column);
    if (!table_->isFlat() && !value.is_number()) return value;
    const auto text = table_->asWritten(row.index, column);
    return text ? textOrMessages(*text, row.where) : Json();
}

std::vector<std::string> Dataset::columnNames() const {
    const Json columns = row(0).columns;
    std::vector<std::string> names;
    for (const auto& column : columns.items()) names.push_back(column.key());
    return names;
}

}  // namespace cohort
