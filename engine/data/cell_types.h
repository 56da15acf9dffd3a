#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/json.h"

namespace cohort {

/// The type of a column of CSV, which all its cells decide together, by the rules of pandas and so of datasets.
class ColumnType {
public:
    /// `mayHaveDecimalCommas` is for files from a spreadsheet that separates cells with semicolons for that reason.
    explicit ColumnType(bool mayHaveDecimalCommas)
        : mayHaveDecimalCommas_(mayHaveDecimalCommas), commaNumbers_(mayHaveDecimalCommas) {}

    void see(std::string_view cell);

    bool isBlank() const { return blank_; }
    bool hasDecimalCommas() const { return commaNumbers_ && sawDecimalComma_; }

    /// Whether cells such as 3,5 stay text, because other cells are no such numbers.
    bool hasStrayDecimalCommas() const { return !commaNumbers_ && sawDecimalComma_; }

    /// Whether the cell is a number such as 1,234, and the column does not show what its comma means.
    bool isAmbiguous(std::string_view cell) const;

    /// The cell as written, except that 1.234,5 becomes 1234.5 in a column that has decimal commas.
    std::string text(std::string cell) const;
    Json value(std::string cell) const;

private:
    bool mayHaveDecimalCommas_;

    // What every cell so far is, if it is not missing.
    bool blank_ = true;
    bool truths_ = true;
    bool integers_ = true;
    bool numbers_ = true;
    bool commaNumbers_;

    bool sawMissing_ = false;
    bool sawDecimalComma_ = false;
};

}  // namespace cohort
