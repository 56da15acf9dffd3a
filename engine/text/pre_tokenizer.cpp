#include "text/pre_tokenizer.h"

#include <array>

#include "base/named.h"
#include "text/byte_alphabet.h"
#include "text/oniguruma.h"
#include "text/tokenizer_json.h"
#include "text/unicode.h"

namespace cohort {
namespace {

using Words = PreTokenizer::Words;

constexpr std::string_view kGpt2Words = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// What a split does with the delimiters that it finds.
struct SplitBehavior {
    std::string_view name;
    bool keepsDelimiters;
    bool (*joins)(bool leftIsDelimiter, bool rightIsDelimiter);
};

constexpr std::array<SplitBehavior, 5> kSplitBehaviors{{
    {"Removed", false, [](bool, bool) { return false; }},
    {"Isolated", true, [](bool, bool) { return false; }},
    {"MergedWithPrevious", true, [](bool left, bool right) { return !left && right; }},
    {"MergedWithNext", true, [](bool left, bool right) { return left && !right; }},
    {"Contiguous", true, [](bool left, bool right) { return left == right; }},
}};

struct Splitter {
    void operator()(std::string_view word, Words& out) const {
        std::optional<bool> lastWasDelimiter;
        size_t done = 0;
        const auto take = [&](size_t end, bool matched) {
            const bool isDelimiter = matched != invert;
            const std::string_view piece = word.substr(done, end - done);
            if (lastWasDelimiter && behavior.joins(*lastWasDelimiter, isDelimiter)) {
                out.back() += piece;
            } else if (behavior.keepsDelimiters || !isDelimiter) {
                out.emplace_back(piece);
            }
            lastWasDelimiter = isDelimiter;
            done = end;
        };

        for (size_t from = 0; const auto match = pattern.search(word, from);) {
            // An empty match directly after another match does not count.
            if (lastWasDelimiter && match->end == done) {
                if (from == word.size()) break;
                from += unicode::characterAt(word, from).size;
                continue;
            }
            if (match->begin > done) take(match->begin, false);
            take(match->end, true);
            from = done;
        }
        if (done < word.size()) take(word.size(), false);
    }

    Regex pattern;
    SplitBehavior behavior;
    bool invert = false;
};

Splitter splitterOf(std::string_view pattern, std::string_view behavior, const std::string& where) {
    return {onigurumaRegex(pattern, where), findNamed(kSplitBehaviors, behavior, where)};
}

std::string literalPattern(std::string_view text) {
    std::string pattern;
    for (const char c : text) {
        if (std::string_view(R"(\^$.|?*+()[]{})").find(c) != std::string_view::npos) pattern += '\\';
        pattern += c;
    }
    return pattern;
}

PreTokenizer::Step readSplit(const nlohmann::json& step, const std::string& where) {
    const nlohmann::json& pattern = step.at("pattern");
    Splitter splitter = splitterOf(pattern.contains("Regex") ? pattern.at("Regex").get<std::string>()
                                                             : literalPattern(pattern.at("String").get<std::string>()),
                                   step.at("behavior").get<std::string>(), where);
    splitter.invert = step.value("invert", false);
    return splitter;
}

PreTokenizer::Step readDigits(const nlohmann::json& step, const std::string& where) {
    return splitterOf(R"(\p{N})", step.value("individual_digits", false) ? "Isolated" : "Contiguous", where);
}

PreTokenizer::Step readByteLevel(const nlohmann::json& step, const std::string& where) {
    return [addSpace = step.value("add_prefix_space", true), useRegex = step.value("use_regex", true),
            splitter = splitterOf(kGpt2Words, "Isolated", where)](std::string_view word, Words& out) {
        const std::string text = (addSpace && !word.starts_with(' ') ? " " : "") + std::string(word);
        const size_t first = out.size();
        if (useRegex) {
            splitter(text, out);
        } else {
            out.push_back(text);
        }
        for (size_t i = first; i < out.size(); ++i) out[i] = toByteAlphabet(out[i]);
    };
}

struct PreTokenizerType {
    std::string_view name;
    PreTokenizer::Step (*read)(const nlohmann::json& step, const std::string& where);
};

constexpr std::array<PreTokenizerType, 3> kPreTokenizerTypes{{
    {"ByteLevel", readByteLevel},
    {"Digits", readDigits},
    {"Split", readSplit},
}};

}  // namespace

PreTokenizer::PreTokenizer(const nlohmann::json& section, const std::string& where) {
    int byteLevels = 0;
    for (const nlohmann::json* step : tokenizer_json::steps(section, "pretokenizers")) {
        const auto name = step->at("type").get<std::string>();
        steps_.push_back(
            tokenizer_json::supported(kPreTokenizerTypes, "pre-tokenizer", name, where).read(*step, where));
        if (name == "ByteLevel") ++byteLevels;
    }
    if (byteLevels != 1) {
        throw tokenizer_json::unsupported(where, "a tokenizer without exactly one ByteLevel pre-tokenizer");
    }
}

Words PreTokenizer::split(std::string_view text) const {
    Words words;
    if (!text.empty()) words.emplace_back(text);
    for (const Step& step : steps_) {
        Words pieces;
        for (const std::string& word : words) step(word, pieces);
        std::erase(pieces, std::string());
        words = std::move(pieces);
    }
    return words;
}

}  // namespace cohort
