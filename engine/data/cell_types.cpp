#include "data/cell_types.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/strings.h"

namespace cohort {
namespace {

constexpr std::array<std::string_view, 19> kMissingCells{
    "",       "#N/A",    "#N/A N/A", "#NA",  "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "<NA>", "N/A",
    "1.#IND", "1.#QNAN", "NA",       "NULL", "NaN",     "None",     "n/a",  "nan",  "null"};

bool isMissingCell(std::string_view cell) {
    return std::find(kMissingCells.begin(), kMissingCells.end(), cell) != kMissingCells.end();
}

std::optional<bool> cellTruth(std::string_view cell) {
    const auto is = [&](std::string_view word) {
        return std::equal(cell.begin(), cell.end(), word.begin(), word.end(),
                          [](char a, char b) { return (a | 0x20) == b; });
    };
    return is("true") ? std::optional(true) : is("false") ? std::optional(false) : std::nullopt;
}

template <typename Number>
std::optional<Number> cellNumber(std::string_view cell) {
    cell = trimmed(cell);
    if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
    Number value{};
    const auto parsed = std::from_chars(cell.data(), cell.data() + cell.size(), value);
    if (parsed.ec != std::errc() || parsed.ptr != cell.data() + cell.size()) return std::nullopt;
    return std::isfinite(static_cast<double>(value)) ? std::optional(value) : std::nullopt;
}

std::string_view unsignedCell(std::string_view cell) {
    cell = trimmed(cell);
    return cell.substr(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
}

bool isDigitRun(std::string_view text) {
    return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) { return c >= '0' && c <= '9'; });
}

/// Whether `mark` parts the digits into thousands, as in 12,345,678.
bool isInThousands(std::string_view digits, char mark) {
    const size_t first = digits.find(mark);
    if (first > 3 || digits.starts_with('0') || !isDigitRun(digits.substr(0, first))) return false;
    for (size_t at = first; at < digits.size(); at += 4) {
        if (digits[at] != mark || at + 4 > digits.size() || !isDigitRun(digits.substr(at + 1, 3))) return false;
    }
    return true;
}

/// Thousands are also parted by spaces of several kinds (in UTF-8 or Windows-1252), and by apostrophes.
constexpr std::array<std::string_view, 5> kThousandsMarks{"\xE2\x80\xAF", "\xC2\xA0", "\xA0", " ", "'"};

std::string withDotsForThousands(std::string_view cell) {
    std::string text;
    for (cell = trimmed(cell); !cell.empty();) {
        const auto mark = std::find_if(kThousandsMarks.begin(), kThousandsMarks.end(),
                                       [&](std::string_view one) { return cell.starts_with(one); });
        text += mark == kThousandsMarks.end() ? cell[0] : '.';
        cell.remove_prefix(mark == kThousandsMarks.end() ? 1 : mark->size());
    }
    return text;
}

std::string withDecimalPoint(std::string_view cell) {
    std::string text = withDotsForThousands(cell);
    std::erase(text, '.');
    std::replace(text.begin(), text.end(), ',', '.');
    return text;
}

bool isCommaNumber(std::string_view cell) {
    const std::string_view start = unsignedCell(cell);
    if (!isDigitRun(start.substr(0, 1))) return false;
    const std::string digits = withDotsForThousands(start);
    const std::string whole = digits.substr(0, digits.find(','));
    if (digits.find('.', whole.size()) != std::string::npos) return false;
    return (isDigitRun(whole) || isInThousands(whole, '.')) && cellNumber<double>(withDecimalPoint(cell));
}

}  // namespace

void ColumnType::see(std::string_view cell) {
    blank_ = blank_ && trimmed(cell).empty();
    if (!truths_ && !numbers_ && !mayHaveDecimalCommas_) return;
    if (isMissingCell(cell)) {
        sawMissing_ = true;
        return;
    }
    truths_ = truths_ && cellTruth(cell).has_value();
    if (!integers_ || !cellNumber<int64_t>(cell)) {
        integers_ = false;
        // A whole number beyond 64 bits keeps its digits.
        numbers_ =
            numbers_ && cellNumber<double>(cell) && (!isDigitRun(unsignedCell(cell)) || cellNumber<int64_t>(cell));
    }
    const bool isNumber = mayHaveDecimalCommas_ && isCommaNumber(cell);
    commaNumbers_ = commaNumbers_ && isNumber;
    if (isNumber && cell.find(',') != std::string_view::npos && !isInThousands(unsignedCell(cell), ',')) {
        sawDecimalComma_ = true;
    }
}

bool ColumnType::isAmbiguous(std::string_view cell) const {
    return commaNumbers_ && !sawDecimalComma_ && cell.find(',') != std::string_view::npos;
}

std::string ColumnType::text(std::string cell) const {
    if (hasDecimalCommas() && !isMissingCell(cell)) return withDecimalPoint(cell);
    return cell;
}

Json ColumnType::value(std::string cell) const {
    if (isMissingCell(cell)) return nullptr;
    if (truths_) return cellTruth(cell).value();
    if (integers_ && !sawMissing_) return cellNumber<int64_t>(cell).value();
    if (numbers_ || hasDecimalCommas()) return cellNumber<double>(text(std::move(cell))).value();
    return cell;
}

}  // namespace cohort
