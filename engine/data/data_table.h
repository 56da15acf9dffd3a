#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "data/column_names.h"

namespace cohort {

/// Rows of named values in some format, parsed when they are asked for. A new format is a new DataTable.
class DataTable {
public:
    virtual ~DataTable() = default;

    /// The file as it is on the disk.
    virtual std::string_view bytes() const = 0;
    virtual int64_t size() const = 0;

    /// `train.csv:14`
    virtual std::string where(int64_t index) const = 0;

    /// An object, with the types that Python rewards get. Throws bad input if the row is broken.
    virtual Json columns(int64_t index) const = 0;

    /// One of those columns, which is no list or object, as the text in the file: 18.50 stays 18.50.
    virtual std::optional<std::string> asWritten(int64_t index, const std::string& column) const = 0;

    /// Whether the format has no lists, so that a chat is written out inside a cell.
    virtual bool isFlat() const { return false; }

    /// What was assumed about the file, for the user to see.
    const std::vector<std::string>& notes() const { return notes_; }

protected:
    void note(std::string text) { notes_.push_back(std::move(text)); }

private:
    std::vector<std::string> notes_;
};

/// Reads a file in the format that it shows. `sought` tells a header from a title, and a row from a set of columns.
std::unique_ptr<DataTable> readTable(const std::string& name, std::string bytes, const SoughtColumns& sought);

}  // namespace cohort
