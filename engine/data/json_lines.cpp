#include "data/json_lines.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "data/text_file.h"

namespace cohort {
namespace {

constexpr const char* kSaveAsLines = "save it as JSON Lines, one {...} object a line";

struct Signature {
    std::string_view start;
    const char* format;
    const char* mend;
};

constexpr std::array kSignatures{
    Signature{"PAR1", "a Parquet file", kSaveAsLines},
    Signature{"ARROW1", "an Arrow file", kSaveAsLines},
    Signature{"\xFF\xFF\xFF\xFF", "an Arrow file", kSaveAsLines},
    Signature{"PK\x03\x04", "a zip archive or a spreadsheet", kSaveAsLines},
    Signature{"\x1F\x8B", "compressed with gzip", "unpack it first"},
    Signature{"\x28\xB5\x2F\xFD", "compressed with zstd", "unpack it first"},
    Signature{"version https://git-lfs", "a Git LFS pointer", "fetch the data with git lfs pull"},
};

/// What a file is, if its first line shows that it is not JSON Lines.
std::optional<std::string_view> formatOfFirstLine(std::string_view line) {
    if (line.starts_with('[')) return "a JSON array";
    if (line == "{") return "indented JSON";
    if (line.starts_with('{')) return std::nullopt;
    if (line.find('\t') != std::string_view::npos) return "TSV";
    return line.find_first_of(",;") != std::string_view::npos ? "CSV" : "plain text";
}

/// The value at a key of the outermost object, in text that is known to be valid JSON. The last of equal keys wins.
std::string_view rawValue(std::string_view line, const std::string& key) {
    std::string_view value;
    std::string_view lastString;
    int depth = 0;
    for (size_t i = 0; i < line.size(); ++i) {
        const char c = line[i];
        if (c == '"') {
            const size_t start = i++;
            while (line[i] != '"') i += line[i] == '\\' ? 2 : 1;
            lastString = line.substr(start, i + 1 - start);
        } else if (c == '{' || c == '[') {
            ++depth;
        } else if (c == '}' || c == ']') {
            --depth;
        } else if (c == ':' && depth == 1 && Json::parse(lastString) == key) {
            value = line.substr(i + 1, line.find_first_of(",}", i) - i - 1);
        }
    }
    return trimmed(value);
}

}  // namespace

void refuseKnownOtherFormats(std::string_view bytes, const std::string& where) {
    for (const auto& signature : kSignatures) {
        if (bytes.starts_with(signature.start)) {
            throw badInput(where, concat("this is ", signature.format, ", not JSON Lines"), signature.mend);
        }
    }
}

Json parseJsonLine(std::string_view line, const std::string& where, bool isFirst) {
    line = trimmed(line);
    if (const auto format = isFirst ? formatOfFirstLine(line) : std::nullopt) {
        throw badInput(where, concat("this looks like ", *format, ", not JSON Lines"), kSaveAsLines);
    }
    requireUtf8(line, where);
    // The JSON parser would take a zero byte for the end of the text.
    if (line.find('\0') != std::string_view::npos) throw badInput(where, "the line holds zero bytes", "mend the file");
    Json object = parseJson(line, where,
                            line.starts_with("{'") ? "JSON needs double quotes: write rows with json.dumps, not str"
                                                   : "each line must be one whole JSON object");
    if (!object.is_object()) {
        throw badInput(where, concat("expected a JSON object, found a JSON ", object.type_name()), kSaveAsLines);
    }
    return object;
}

std::optional<std::string> scalarAsWritten(std::string_view line, const Json& object, const std::string& key) {
    const auto value = object.find(key);
    if (value == object.end() || value->is_null() || value->is_structured()) return std::nullopt;
    return value->is_string() ? value->get<std::string>() : std::string(rawValue(line, key));
}

}  // namespace cohort
