#include "export/metrics.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/strings.h"

namespace cohort {
namespace {

bool isOneOf(char c, std::string_view set) {
    return set.find(c) != std::string_view::npos;
}

}  // namespace

// Users and reward code choose the text. An apostrophe goes before whatever could start a formula: at the front, and
// after anything that a spreadsheet set to another separator would take for the end of a cell.
std::string csvText(const std::string& text) {
    std::string cell;
    bool atStart = true;
    for (const char c : text) {
        if (atStart && isOneOf(c, "=+-@'")) cell += '\'';
        cell.append(c == '"' ? 2 : 1, c);
        atStart = isOneOf(c, ",;\t\r\n") || (atStart && isOneOf(c, " \""));
    }
    return cell.find_first_of(",;\t\r\n\" ") == std::string::npos ? cell : '"' + cell + '"';
}

std::string csvNumber(double value) {
    if (!std::isfinite(value)) return {};
    const bool whole = value == std::floor(value) && std::abs(value) < 1e15;
    return whole ? std::to_string(std::llround(value)) : formatNumber(value);
}

std::string metricsCsv(const std::map<int64_t, Metrics>& steps) {
    std::set<std::string> names;
    for (const auto& step : steps) {
        for (const auto& metric : step.second) names.insert(metric.first);
    }

    std::string csv = "step";
    for (const std::string& name : names) csv += ',' + csvText(name);
    // Without a byte-order mark, Excel does not read UTF-8. With one, Python's csv module misreads the first name.
    if (std::any_of(csv.begin(), csv.end(), [](unsigned char c) { return c >= 0x80; })) csv.insert(0, "\xEF\xBB\xBF");
    csv += "\r\n";
    for (const auto& [step, metrics] : steps) {
        csv += std::to_string(step);
        for (const std::string& name : names) {
            const auto found = metrics.find(name);
            csv += ',' + (found == metrics.end() ? "" : csvNumber(found->second));
        }
        csv += "\r\n";
    }
    return csv;
}

}  // namespace cohort
