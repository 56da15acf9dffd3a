#include "base/json.h"

#include "base/error.h"
#include "base/files.h"

namespace cohort {
namespace {

constexpr int kDeepestJson = 200;

bool nestsTooDeeply(std::string_view text) {
    int depth = 0;
    bool inString = false;
    for (size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (c == '"') {
            inString = !inString;
        } else if (inString) {
            if (c == '\\') ++i;
        } else if (c == '[' || c == '{') {
            if (++depth > kDeepestJson) return true;
        } else if (c == ']' || c == '}') {
            --depth;
        }
    }
    return false;
}

}  // namespace

Json parseJson(std::string_view text, const std::string& where, const std::string& mend) {
    if (nestsTooDeeply(text)) throw badInput(where, concat("JSON nested more than ", kDeepestJson, " deep"), mend);
    try {
        return Json::parse(text);
    } catch (const Json::exception& error) {
        // Leave out the library's "[json.exception...]" tag and its echo of the input.
        std::string_view detail = error.what();
        detail.remove_prefix(detail.find("] ") + 2);
        throw badInput(where, concat("not valid JSON (", detail.substr(0, detail.find("; last read")), ")"), mend);
    }
}

Json readJsonFile(const std::filesystem::path& path) {
    return parseJson(readFile(path), path.string(), "mend the file or fetch it again");
}

void writeJsonFile(const std::filesystem::path& path, const Json& value) {
    writeFileAtomically(path, dumpJson(value, 2) + '\n');
}

std::string dumpJson(const Json& value, int indent) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace cohort
