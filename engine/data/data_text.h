#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cohort {

/// A data file in a text format: its encoding and its line numbers. Readers keep offsets into text().
class DataText {
public:
    DataText(std::string name, std::string bytes);

    const std::string& name() const { return name_; }
    std::string_view bytes() const { return bytes_; }

    /// In an encoding that keeps ASCII as it is. Parts of it go through toUtf8, so that the file is not held twice.
    std::string_view text() const;

    /// Throws bad input if `part`, from the row at `offset`, is not in the file's encoding or is too large.
    std::string toUtf8(std::string_view part, size_t offset) const;

    /// The same, but it passes what is not, for a first look at the file.
    std::string toUtf8IfPossible(std::string_view part) const;

    /// Says so if the encoding is a guess.
    std::optional<std::string> encodingNote() const;

    /// A line feed, unless the file has none.
    char lineEnd() const { return lineEnd_; }

    /// `train.csv:14`
    std::string where(size_t offset) const;

private:
    std::string name_;
    std::string bytes_;
    std::optional<std::string> decoded_;  ///< Only of UTF-16 and UTF-32.
    bool isUtf8_ = true;
    bool isWindows1252_ = false;
    char lineEnd_ = '\n';
    std::vector<int64_t> blockLines_;  ///< The line on which each block of the text starts.
};

}  // namespace cohort
