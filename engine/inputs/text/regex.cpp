#include "inputs/text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>

#include "core/base/error.h"
#include "inputs/text/deadline.h"

namespace cohort {
namespace {

constexpr uint32_t kMatchLimit = 20'000'000;
constexpr uint32_t kHeapLimitKib = 256 * 1024;

using PatternCode = std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)>;

std::string pcreMessage(int code) {
    std::array<PCRE2_UCHAR, 256> buffer{};
    const int length = pcre2_get_error_message(code, buffer.data(), buffer.size());
    return {buffer.begin(), buffer.begin() + std::max(length, 0)};
}

PCRE2_SPTR codeUnits(std::string_view text) {
    return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

/// The match limit resets at each position in the text, so by itself it does not bound a search.
int stopAtDeadline(pcre2_callout_block* /*place*/, void* /*data*/) {
    Deadline* deadline = RegexTimeLimit::current();
    return deadline != nullptr && deadline->passed() ? PCRE2_ERROR_CALLOUT : 0;
}

std::string whyMatchingEnded(int code) {
    if (code != PCRE2_ERROR_CALLOUT) return pcreMessage(code);
    return concat("past its limit of ", RegexTimeLimit::current()->seconds(), " s");
}

PatternCode compilePattern(std::string_view pattern, uint32_t options, const std::string& where) {
    options |= PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C;
    int error = 0;
    PCRE2_SIZE offset = 0;
    PatternCode code(pcre2_compile(codeUnits(pattern), pattern.size(), options, &error, &offset, nullptr),
                     pcre2_code_free);
    if (!code) {
        throw badInput(where,
                       concat(inQuotes(pattern), " is not a valid regular expression (", pcreMessage(error),
                              " at offset ", offset, ")"),
                       "fix the pattern");
    }
    pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE);  // If this fails, PCRE2 uses its interpreter.
    return code;
}

}  // namespace

struct Regex::Compiled {
    Compiled(std::string_view pattern, const std::string& place)
        : where(place),
          anywhere(compilePattern(pattern, 0, place)),
          anchored(compilePattern(pattern, PCRE2_ANCHORED | PCRE2_ENDANCHORED, place)) {
        if (!limits) throw std::bad_alloc();
        pcre2_set_match_limit(limits.get(), kMatchLimit);
        pcre2_set_heap_limit(limits.get(), kHeapLimitKib);
        pcre2_set_callout(limits.get(), stopAtDeadline, nullptr);
    }

    std::optional<Match> match(const PatternCode& code, std::string_view subject, size_t from) const {
        const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data(
            pcre2_match_data_create_from_pattern(code.get(), nullptr), pcre2_match_data_free);
        if (!data) throw std::bad_alloc();
        const auto run = [&](uint32_t options) {
            return pcre2_match(code.get(), codeUnits(subject), subject.size(), from, options, data.get(), limits.get());
        };
        int result = run(0);
        // JIT code has a small stack, whereas the interpreter backtracks on the heap.
        if (result == PCRE2_ERROR_JIT_STACKLIMIT) result = run(PCRE2_NO_JIT);
        if (result == PCRE2_ERROR_NOMATCH) return std::nullopt;
        if (result < 0) {
            throw badInput(where, concat("the regular expression gave up on a text (", whyMatchingEnded(result), ")"),
                           "write it so that it backtracks less, without nested repeats such as (a+)+");
        }

        const PCRE2_SIZE* offsets = pcre2_get_ovector_pointer(data.get());
        Match found{offsets[0], offsets[1], {}};
        found.groups.resize(pcre2_get_ovector_count(data.get()) - 1);
        for (size_t group = 1; group < static_cast<size_t>(result); ++group) {
            const size_t begin = offsets[2 * group];
            if (begin != PCRE2_UNSET) found.groups[group - 1] = subject.substr(begin, offsets[2 * group + 1] - begin);
        }
        return found;
    }

    std::string where;
    PatternCode anywhere;
    PatternCode anchored;
    std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> limits{
        pcre2_match_context_create(nullptr), pcre2_match_context_free};
};

Regex::Regex(std::string_view pattern, const std::string& where)
    : compiled_(std::make_shared<const Compiled>(pattern, where)) {}

std::optional<Match> Regex::search(std::string_view subject, size_t from) const {
    if (from > subject.size()) return std::nullopt;
    return compiled_->match(compiled_->anywhere, subject, from);
}

std::vector<Match> Regex::searchAll(std::string_view subject) const {
    std::vector<Match> matches;
    for (size_t from = 0; auto match = search(subject, from);) {
        from = std::max(match->end, match->begin + 1);
        matches.push_back(std::move(*match));
    }
    return matches;
}

std::optional<Match> Regex::fullMatch(std::string_view subject) const {
    auto match = compiled_->match(compiled_->anchored, subject, 0);
    // The anchors can also match next to invalid UTF-8.
    if (match && (match->begin != 0 || match->end != subject.size())) return std::nullopt;
    return match;
}

std::map<std::string, size_t> Regex::namedGroups() const {
    uint32_t count = 0;
    uint32_t entrySize = 0;
    PCRE2_SPTR entry = nullptr;
    pcre2_pattern_info(compiled_->anywhere.get(), PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(compiled_->anywhere.get(), PCRE2_INFO_NAMEENTRYSIZE, &entrySize);
    pcre2_pattern_info(compiled_->anywhere.get(), PCRE2_INFO_NAMETABLE, &entry);
    std::map<std::string, size_t> groups;
    // An entry is a big-endian group number of two bytes, followed by the name.
    for (; count > 0; --count, entry += entrySize) {
        groups[reinterpret_cast<const char*>(entry + 2)] = entry[0] * 256 + entry[1] - 1;
    }
    return groups;
}

std::string Regex::replaced(std::string_view subject, std::string_view replacement) const {
    return replaced(subject, [&](std::string_view /*match*/) { return std::string(replacement); });
}

std::string Regex::replaced(std::string_view subject,
                            const std::function<std::string(std::string_view)>& replace) const {
    std::string result;
    size_t copied = 0;
    for (const Match& match : searchAll(subject)) {
        result += subject.substr(copied, match.begin - copied);
        result += replace(subject.substr(match.begin, match.end - match.begin));
        copied = match.end;
    }
    return result.append(subject.substr(copied));
}

}  // namespace cohort
