#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cohort {

/// Where a pattern matched, in bytes. The groups point into the subject.
struct Match {
    size_t begin = 0;
    size_t end = 0;
    std::vector<std::optional<std::string_view>> groups;  ///< Starts at group 1. Unset if a group did not match.
};

/// A PCRE2 pattern over UTF-8, with Unicode character classes. Invalid UTF-8 in the subject matches nothing. Cheap to
/// copy, and safe to use from several threads.
class Regex {
public:
    /// Throws bad input that names `where` if the pattern is malformed.
    Regex(std::string_view pattern, const std::string& where);

    /// The first match that begins at or after byte `from`. Throws an Error if the pattern backtracks too much.
    std::optional<Match> search(std::string_view subject, size_t from = 0) const;

    /// All non-overlapping matches, from left to right.
    std::vector<Match> searchAll(std::string_view subject) const;

    /// A match of the whole subject. Throws as `search` does.
    std::optional<Match> fullMatch(std::string_view subject) const;

    /// Replaces each match with fixed text, or with the result of a function of the match.
    std::string replaced(std::string_view subject, std::string_view replacement) const;
    std::string replaced(std::string_view subject, const std::function<std::string(std::string_view)>& replace) const;

    /// The index in `Match::groups` of each named group.
    std::map<std::string, size_t> namedGroups() const;

private:
    struct Compiled;
    std::shared_ptr<const Compiled> compiled_;
};

}  // namespace cohort
