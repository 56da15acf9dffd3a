#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/data_settings.h"
#include "data/row.h"

namespace cohort {

/// A JSON Lines file or a built-in task. It holds the text and where each row starts, and parses rows on demand.
/// It is never empty, and opening it checks the first row.
class Dataset {
public:
    enum class Use { Train, Eval };

    /// Holds every row: leaving out those beyond `maxEvalRows` or `maxPromptTokens` is the caller's job.
    static Dataset open(const DataSource& source, const DataSettings& settings, Use use);

    /// Lines with a prompt, a `completion` and any other columns. See completionText.
    static Dataset openCompletions(const std::filesystem::path& file, const DataSettings& settings);

    int64_t size() const { return static_cast<int64_t>(lines_.size()); }

    /// Throws bad input if that line is broken or has no usable prompt.
    Row row(int64_t index) const;

    /// The file as it is on the disk.
    std::string_view bytes() const { return bytes_; }

    /// `train.jsonl` or `builtin:copy/test`
    const std::string& name() const { return name_; }

    /// Those of the first row.
    std::vector<std::string> columnNames() const;

private:
    struct Line {
        size_t offset;
        int64_t number;
    };

    Dataset(std::string name, std::string bytes, const DataSettings& settings, bool hasCompletions);

    std::string_view text() const;
    std::string_view lineAt(size_t offset) const;

    std::string name_;
    std::string bytes_;
    std::optional<std::string> decoded_;  ///< Only where the file is not UTF-8 already.
    std::string promptColumn_;
    std::string answerColumn_;
    bool hasCompletions_;
    char lineEnd_ = '\n';
    std::vector<Line> lines_;
};

}  // namespace cohort
