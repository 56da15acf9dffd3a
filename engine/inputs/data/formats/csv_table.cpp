#include "inputs/data/formats/csv_table.h"

#include <QString>

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "inputs/data/formats/cell_types.h"
#include "inputs/data/formats/csv_records.h"
#include "inputs/data/formats/row_limits.h"

namespace cohort {
namespace {

class CsvTable : public DataTable {
public:
    CsvTable(DataText file, const ReadOptions& options)
        : file_(std::move(file)), decimalSeparator_(options.decimalSeparator) {
        const ColumnCandidates& candidates = options.candidates;
        const CsvHeader found = findCsvHeader(file_, candidates);
        dialect_ = found.dialect;
        const CsvRecord header = recordAt(found.start);
        if (found.belowTitle) note(file_.where(header.start) + ": read as the header; the lines above it are left out");
        readHeader(header);
        // Without a prompt column the file may not be a table at all. That is a more useful error than a bad row.
        const auto isPrompt = [&](const Column& column) { return candidates.isPrompt(column.name); };
        indexRows(header, candidates.hasTemplate || std::any_of(columns_.begin(), columns_.end(), isPrompt));
        for (size_t i = 0; i < columns_.size(); ++i) addColumnNotes(i, candidates);
    }

    std::string_view bytes() const override { return file_.bytes(); }
    int64_t heldBytes() const override { return file_.heldBytes(); }
    int64_t size() const override { return std::ssize(starts_); }
    std::string where(int64_t index) const override { return file_.where(starts_.at(index)); }
    bool isFlat() const override { return true; }

    Json columns(int64_t index) const override {
        const CsvRecord record = recordAt(starts_.at(index));
        Json values = Json::object();
        for (size_t i = 0; i < columns_.size(); ++i) {
            const Column& column = columns_[i];
            if (column.isNamed || !column.type.isBlank())
                values[column.name] = column.type.value(cellText(record, i), convertsValues(column));
        }
        return values;
    }

    std::optional<std::string> asWritten(int64_t index, const std::string& name) const override {
        if (indexOf(name) == columns_.size()) return std::nullopt;
        std::string text = cellText(recordAt(starts_.at(index)), indexOf(name));
        return text.empty() ? std::nullopt : std::optional(std::move(text));
    }

    bool hasDecimalCommas(int64_t index, const std::string& name) const override {
        const ColumnType& type = columns_.at(indexOf(name)).type;
        if (dialect_.separator != ';' || !type.isAmbiguous()) return type.hasDecimalCommas();
        const std::string text = asWritten(index, name).value_or("");
        if (text.find(',') == std::string::npos) return false;
        throw badInput(where(index),
                       concat("in a file with semicolons, the comma of ", inQuotes(text), " in the column ",
                              inQuotes(name), " may mark decimals or thousands"),
                       "set data.decimal_separator to comma or point");
    }

private:
    struct Column {
        std::string name;
        bool isNamed;
        ColumnType type;
    };

    size_t indexOf(const std::string& name) const {
        return std::ranges::find(columns_, name, &Column::name) - columns_.begin();
    }

    /// Whether to convert decimal commas. If not, Python rewards get what `datasets` gives, where 18,5 is a string.
    bool convertsValues(const Column& column) const {
        if (decimalSeparator_ == "auto") return dialect_.separator == ';' && column.type.hasDecimalCommas();
        return decimalSeparator_ == "comma" && column.type.allowsDecimalCommas();
    }

    CsvRecord recordAt(size_t offset) const {
        CsvRecord record;
        record.cells.reserve(columns_.size());
        record.read(file_.text(), offset, dialect_);
        return record;
    }

    std::string cellText(const CsvRecord& record, size_t index) const {
        if (index >= record.cells.size()) return {};
        std::string text = file_.checked(record.cells[index].text(), record.start);
        if (!returnEndsLines_ || text.find('\r') == std::string::npos) return text;
        // The tool that converted the file's line endings also converted those inside its cells.
        return QString::fromStdString(text).replace("\r\n", "\n").replace(file_.lineEnd(), '\n').toStdString();
    }

    void readHeader(const CsvRecord& header) {
        checkRecord(header);
        const std::string_view line = file_.text().substr(header.start, header.next - header.start);
        returnEndsLines_ = line.ends_with('\r') || line.ends_with("\r\n");
        std::set<std::string> names;
        for (size_t i = 0; i < header.cells.size(); ++i) {
            const std::string name = QString::fromStdString(cellText(header, i)).trimmed().toStdString();
            if (!name.empty() && !names.insert(name).second) {
                throw badInput(file_.where(header.start), "two columns are named " + inQuotes(name),
                               "rename one, or add a header if this line is not one");
            }
            columns_.push_back({name.empty() ? concat("Unnamed: ", i) : name, !name.empty(), ColumnType()});
            if (!name.empty()) namedWidth_ = i + 1;
        }
    }

    void indexRows(const CsvRecord& header, bool all) {
        const auto sameText = [](const CsvCell& a, const CsvCell& b) { return a.raw == b.raw; };
        const std::string_view text = file_.text();
        size_t widest = columns_.size();
        bool sawHeaderAgain = false;
        for (CsvRecord record = header; record.next < text.size() && (all || starts_.empty());) {
            record.read(text, record.next, dialect_);
            if (record.filled() == 0) continue;
            if (namedWidth_ > 1 && std::equal(record.cells.begin(), record.cells.end(), header.cells.begin(),
                                              header.cells.end(), sameText)) {
                if (!std::exchange(sawHeaderAgain, true))
                    note(file_.where(record.start) + ": the header occurs again; such lines are left out");
                continue;
            }
            // Some programs end every row, but not the header, with a separator.
            if (starts_.empty()) widest = std::max(widest, record.cells.size());
            if (all) checkShape(record, widest);
            starts_.push_back(record.start);
            for (size_t i = 0; i < columns_.size(); ++i) columns_[i].type.observe(record.cellOrBlank(i));
        }
    }

    void addColumnNotes(size_t index, const ColumnCandidates& candidates) {
        const Column& column = columns_[index];
        if (decimalSeparator_ == "auto" && (candidates.isAnswer(column.name) || convertsValues(column))) {
            if (auto said = column.type.describeSeparators(file_.name(), column.name))
                note(said->text, said->isWarning);
        }
        if (starts_.empty() || !candidates.isPrompt(column.name)) return;
        const std::string last = foldedName(recordAt(starts_.back()).cellOrBlank(index));
        if (last == "total" || last == "grand total" || last == "sum" || last == "average") {
            note(file_.where(starts_.back()) +
                 ": this row is used as a prompt; remove it if it only sums up the others");
        }
    }

    void checkRecord(const CsvRecord& record) const {
        if (record.next - record.start > kMaxRowBytes) throw rowTooLarge(file_.where(record.start));
        if (record.error == CsvRecord::ParseError::None) return;
        if (record.error == CsvRecord::ParseError::TooManyCells) {
            throw badInput(file_.where(record.start), concat("the row has more than ", kMaxRowColumns, " cells"),
                           "keep only the columns that are needed, and put quotes around long texts");
        }
        throw badInput(file_.where(record.start),
                       record.error == CsvRecord::ParseError::UnclosedQuote
                           ? "a cell opens a quote that is never closed, or the file is cut off"
                           : "a quoted cell continues after its closing quote",
                       R"(put the whole cell in quotes, and write each quote inside it as "")");
    }

    void checkShape(const CsvRecord& record, size_t widest) const {
        checkRecord(record);
        const size_t count = record.cells.size();
        const auto beyond = record.cells.begin() + std::min(count, columns_.size());
        const bool hasExtraCells =
            std::any_of(beyond, record.cells.end(), [](auto& cell) { return !trimmed(cell.raw).empty(); });
        if (count >= namedWidth_ && count <= widest && !hasExtraCells) return;
        const std::string separator = inQuotes(std::string(1, dialect_.separator));
        throw badInput(
            file_.where(record.start),
            concat("the row has ", count, count == 1 ? " cell" : " cells", " and the header ", columns_.size()),
            count < namedWidth_ ? "pad the row with " + separator +
                                      ", put quotes around a cell that has a line break, "
                                      "or remove the line if it is not a row"
                                : "put quotes around a cell that holds " + separator);
    }

    DataText file_;
    std::string decimalSeparator_;
    CsvDialect dialect_;
    bool returnEndsLines_ = false;
    std::vector<Column> columns_;
    size_t namedWidth_ = 0;  ///< The number of columns up to and including the last named one.
    std::deque<size_t> starts_;
};

}  // namespace

std::unique_ptr<DataTable> readCsvTable(DataText file, const ReadOptions& options) {
    return std::make_unique<CsvTable>(std::move(file), options);
}

}  // namespace cohort
