#pragma once

#include <optional>
#include <string>

#include "inputs/text/conversation/content_parsers.h"
#include "inputs/text/regex.h"

namespace cohort::conversation {

/// One entry in the `fields` of a response template: the delimiters of a region, and how its text becomes a value.
struct ResponseField {
    /// Throws bad input at `where` if the definition is malformed.
    ResponseField(std::string key, const Json& definition, const std::string& where);

    /// Parses a region and stores its value in `message`. `captures` holds the delimiters' named groups. Throws an
    /// Error if the text is malformed.
    void store(std::string_view text, Json captures, const Json& tools, Json& message) const;

    std::string name;
    std::optional<Regex> open;  ///< Unset for the field that takes the text outside all other regions.
    std::optional<Regex> close;
    bool optional = true;

private:
    ContentParser parser_;
    Json transform_;
    bool transformEach_ = false;
    bool repeats_ = false;
    std::optional<std::string> join_;
    bool convertsArguments_ = true;
    bool hasTypedValues_ = false;
};

/// Compiles the text or list of texts at `key`, or else the pattern at `key` + "_pattern". Unset if both are absent.
std::optional<Regex> readDelimiter(const Json& definition, const std::string& key, const std::string& where);

/// Throws bad input at `where` unless the definition is an object with only these keys.
void checkDefinitionKeys(const Json& definition, const std::vector<std::string>& keys, const std::string& where);

}  // namespace cohort::conversation
