#include "data/file_patterns.h"

#include <QRegularExpression>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/strings.h"

namespace cohort {
namespace {

struct DataEnding {
    std::string_view ending;
    std::string_view format;
};

/// Of formats that are equally common, the first wins.
constexpr std::array<DataEnding, 7> kDataEndings{{{".parquet", "parquet"},
                                                  {".arrow", "arrow"},
                                                  {".jsonl", "json"},
                                                  {".json", "json"},
                                                  {".ndjson", "json"},
                                                  {".csv", "csv"},
                                                  {".tsv", "tsv"}}};

constexpr std::array<std::string_view, 4> kDatasetRecords{"config.json", "dataset_info.json", "dataset_infos.json",
                                                          "dataset_dict.json"};

std::string lastPartOf(const std::string& path) {
    return path.substr(path.rfind('/') + 1);
}

QRegularExpression globExpression(const QString& glob) {
    QString expression;
    for (qsizetype i = 0; i < glob.size(); ++i) {
        const QStringView rest = QStringView(glob).mid(i);
        const qsizetype close = rest.startsWith('[') ? rest.indexOf(']', 2) : -1;
        if (rest.startsWith(u"**/")) {
            expression += "(?:.*/)?";
            i += 2;
        } else if (rest.startsWith(u"**")) {
            expression += ".*";
            ++i;
        } else if (rest[0] == '*' || rest[0] == '?') {
            expression += rest[0] == '*' ? "[^/]*" : "[^/]";
        } else if (close > 0) {
            const bool negated = rest[1] == '!';
            QString members = rest.first(close).mid(negated ? 2 : 1).toString();
            expression += (negated ? "[^/" : "[") + members.replace(QRegularExpression(R"(([\\\[^]))"), R"(\\1)") + ']';
            i += close;
        } else {
            expression += QRegularExpression::escape(rest.first(1));
        }
    }
    return QRegularExpression(QRegularExpression::anchoredPattern(expression));
}

int privatePartsOf(const std::string& path) {
    int count = 0;
    for (size_t at = 0, slash = 0; slash != std::string::npos; at = slash + 1) {
        slash = path.find('/', at);
        const std::string_view part = std::string_view(path).substr(at);
        count += part.starts_with('.') || (part.starts_with("__") && slash != std::string::npos) ? 1 : 0;
    }
    return count;
}

}  // namespace

std::vector<std::string> filesMatching(const std::vector<std::string>& files, const std::string& pattern) {
    const std::string tidy = std::filesystem::path(pattern).lexically_normal().string();
    const QRegularExpression expression = globExpression(QString::fromStdString(tidy));
    std::vector<std::string> found;
    if (!expression.isValid()) return found;
    std::copy_if(files.begin(), files.end(), std::back_inserter(found), [&](const std::string& file) {
        if (!expression.match(QString::fromStdString(file)).hasMatch()) return false;
        const std::string name = lastPartOf(file);
        const bool isRecord = std::count(kDatasetRecords.begin(), kDatasetRecords.end(), name) > 0;
        return (!isRecord || name == lastPartOf(tidy)) && privatePartsOf(file) == privatePartsOf(tidy);
    });
    return found;
}

std::string dataFormatOf(const std::string& file) {
    const std::string name = lowered(lastPartOf(file)) + '.';
    for (const DataEnding& known : kDataEndings) {
        if (name.find(std::string(known.ending) + '.') != std::string::npos) return std::string(known.format);
    }
    return {};
}

bool isReadableDataFile(const std::string& file) {
    return std::any_of(kDataEndings.begin(), kDataEndings.end(), [name = lowered(file)](const DataEnding& known) {
        return name.ends_with(known.ending) && known.format != "arrow";
    });
}

std::vector<std::string> inCommonestFormat(std::vector<std::string> files) {
    const auto countOf = [&](const DataEnding& known) {
        return std::count_if(files.begin(), files.end(),
                             [&](const std::string& file) { return dataFormatOf(file) == known.format; });
    };
    const auto* best = std::max_element(kDataEndings.begin(), kDataEndings.end(),
                                        [&](const auto& a, const auto& b) { return countOf(a) < countOf(b); });
    std::erase_if(files, [&](const std::string& file) { return dataFormatOf(file) != best->format; });
    return files;
}

}  // namespace cohort
