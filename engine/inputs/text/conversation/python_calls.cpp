#include "inputs/text/conversation/python_calls.h"

#include "core/base/error.h"
#include "inputs/text/regex.h"

namespace cohort::conversation {
namespace {

class CallReader {
public:
    CallReader(std::string_view text, bool lenient) : rest_(text), lenient_(lenient) {}

    Json calls() {
        Json list = Json::array();
        if (accept('[')) {
            items(']', [&] { list.push_back(call()); });
        } else {
            require(lenient_);
            while (!atEnd()) list.push_back(call());
        }
        require(atEnd());
        return list;
    }

private:
    static void require(bool condition) {
        if (!condition) throw badInput("the turn", "expected calls with keyword arguments");
    }

    bool atEnd() {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
        return rest_.empty();
    }

    bool accept(char symbol) {
        if (atEnd() || rest_.front() != symbol) return false;
        rest_.remove_prefix(1);
        return true;
    }

    /// `pattern` is anchored at the start.
    std::string take(const Regex& pattern) {
        require(!atEnd());
        const size_t size = pattern.search(rest_).value_or(Match()).end;
        require(size > 0);
        std::string token(rest_.substr(0, size));
        rest_.remove_prefix(size);
        return token;
    }

    void items(char close, const std::function<void()>& readItem) {
        if (accept(close)) return;
        do {
            readItem();
        } while (accept(','));
        require(accept(close));
    }

    Json members(char separator, char close, int depth) {
        Json object = Json::object();
        items(close, [&] {
            const std::string key = separator == '=' ? name() : string();
            require(accept(separator) && !object.contains(key));
            object[key] = value(depth);
        });
        return object;
    }

    std::string name() {
        static const Regex kName(R"(^[A-Za-z_][A-Za-z0-9_]*+(?:[-.][A-Za-z0-9_]++)*+)", "calls");
        return take(kName);
    }

    Json call() {
        const std::string function = name();
        require(accept('('));
        return {{"name", function}, {"arguments", members('=', ')', 0)}};
    }

    /// Rewrites the literal as a JSON string, which has the same escapes except for the single quote.
    std::string string() {
        static const Regex kString(R"((?s)^(?:'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"))", "calls");
        static const Regex kEscaped(R"((?s)\\(?:u[0-9a-fA-F]{4}|.)|["\x00-\x1f])", "calls");
        const std::string literal = take(kString);
        const std::string body = kEscaped.replaced(literal.substr(1, literal.size() - 2), [&](std::string_view part) {
            if (part == "\\'") return std::string("'");
            const bool isEscape = part.front() == '\\';
            if (isEscape && (part.size() == 6 || std::string_view("\\\"/bfnrt").find(part[1]) != std::string::npos)) {
                return std::string(part);
            }
            require(lenient_ || (!isEscape && part != "\n" && part != "\r"));
            const std::string quoted = dumpJson(part);
            return quoted.substr(1, quoted.size() - 2);
        });
        return parseJson('"' + body + '"', "the turn", "").get<std::string>();
    }

    Json value(int depth) {
        static const Regex kScalar(R"(^[-+.A-Za-z0-9]+)", "calls");
        require(depth < kMaxJsonDepth && !atEnd());
        if (rest_.front() == '\'' || rest_.front() == '"') return string();
        if (accept('{')) return members(':', '}', depth + 1);
        if (accept('[')) {
            Json list = Json::array();
            items(']', [&] { list.push_back(value(depth + 1)); });
            return list;
        }
        const std::string word = take(kScalar);
        if (word == "None") return nullptr;
        return parseJson(word == "True" || word == "False" ? lowered(word) : word, "the turn", "");
    }

    std::string_view rest_;
    bool lenient_;
};

}  // namespace

Json parsePythonCalls(std::string_view text, bool lenient) {
    return CallReader(text, lenient).calls();
}

}  // namespace cohort::conversation
