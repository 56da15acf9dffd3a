#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "inputs/data/data_settings.h"
#include "inputs/data/formats/data_table.h"
#include "inputs/data/formats/joined_table.h"
#include "inputs/data/prompt_template.h"
#include "inputs/data/row.h"

namespace cohort {

/// Prompts and answers from files or a built-in task. Rows are parsed on demand, and copies share the file bytes. A
/// dataset is never empty, and opening it validates the first row.
class Dataset {
public:
    enum class Use { Train, Eval };

    /// Opens a file or a built-in task. The caller applies `maxEvalRows` and `maxPromptTokens`; no row is dropped here.
    static Dataset open(const DataSource& source, const DataSettings& settings, Use use);

    /// Opens split slices of a local folder or a hub dataset.
    static Dataset open(std::string name, const std::vector<SlicedShards>& parts, const DataSettings& settings);

    /// Opens a file whose rows have a prompt, a `completion` and any other columns. See completionText.
    static Dataset openCompletions(const std::filesystem::path& file, const DataSettings& settings);

    /// False if every row starts as an empty message, which an environment fills.
    bool hasPrompts() const;

    /// Counts all rows, even after leaveOut, so a row's index is always its position in the file.
    int64_t size() const { return table_->size(); }

    /// Makes this dataset one side of a train/eval split. `rows` is true for each row to exclude.
    void leaveOut(std::vector<bool> rows) { leftOut_ = std::move(rows); }

    /// Returns false for a row on the other side of the split.
    bool includes(int64_t index) const { return leftOut_.empty() || !leftOut_[index]; }

    /// Returns the other side of the split.
    Dataset complement() const;

    /// Throws bad input if the row is malformed or has no usable prompt.
    Row row(int64_t index) const;

    /// Renders a template over the row's cells, as `data.prompt_template` is.
    std::string render(const PromptTemplate& text, const Row& row) const;

    /// Reads a column that should hold text or messages. A number is converted to text.
    Json textOrChat(const Row& row, const std::string& column) const;

    /// The row's location for messages, such as `train.jsonl:14`.
    std::string where(int64_t index) const { return table_->where(index); }

    std::vector<FileRows> files() const { return table_->files(); }

    /// The size of the files plus the peak size of their decoded row groups. Call it after reading the rows.
    int64_t heldBytes() const { return table_->heldBytes() + cache_->peakBytes(); }

    /// For example, `train.jsonl` or `builtin:copy/test`.
    const std::string& name() const { return name_; }

    /// The column names of the first row.
    std::vector<std::string> columnNames() const;

    /// The value that assigns a row to one side of the split: its prompt, or the cells that the prompt template reads.
    /// Rewording the template or the system prompt therefore does not change the split.
    Json splitKey(int64_t index) const;

    /// Replaces `auto` in `settings` with the detected columns, or with the template that joins them. Does nothing for
    /// a built-in task.
    void resolveColumns(DataSettings& settings) const;

    /// Assumptions made while reading the file, to be shown to the user.
    const std::vector<DataNote>& notes() const { return notes_; }

private:
    Dataset(std::string name, std::string bytes, const DataSettings& settings, bool hasCompletions);

    Dataset(std::string name, DataSettings settings, bool hasCompletions);

    ReadOptions readOptions() const;

    /// Stores the table, detects the columns and validates the first row.
    void setTable(std::shared_ptr<const DataTable> table);

    /// The first rows of the table, stopping at the first malformed one.
    std::vector<Json> firstRows() const;

    void chooseColumns(const std::vector<Json>& rows);
    void joinPromptColumns(const std::vector<Json>& rows);
    void checkTemplateColumns(const std::vector<Json>& rows);
    void findDecimalCommas(const std::vector<Json>& rows);

    Json promptOf(const Row& row) const;
    Json templateVariables(const PromptTemplate& text, int64_t index, const Json& columns) const;
    void readAnswer(Row& row) const;

    std::string name_;
    std::shared_ptr<RowGroupCache> cache_ = std::make_shared<RowGroupCache>();
    std::shared_ptr<const DataTable> table_;
    DataSettings settings_;  ///< Holds the detected column names.
    std::optional<PromptTemplate> template_;
    bool decimalCommas_ = false;  ///< Applies to the answer column. CSV tables detect this themselves.
    bool hasCompletions_;
    bool hasPrompts_ = true;
    bool isBuiltin_ = false;
    std::vector<DataNote> notes_;
    std::vector<bool> leftOut_;
};

}  // namespace cohort
