#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inputs/text/conversation/response_field.h"

namespace cohort::conversation {

/// Transformers' `response_template`: the rules that divide an assistant's turn into the fields of a message.
class ResponseTemplate {
public:
    /// Throws bad input at `where` if the definition is malformed.
    ResponseTemplate(const Json& definition, const std::string& where);

    /// The end of the last start anchor in a chat, if there is one.
    std::optional<size_t> turnStart(std::string_view chat) const;

    /// Returns the fields of a turn. If `tools` is null, calls stay part of the text. Throws an Error if a region is
    /// malformed or a required field is missing.
    Json parse(std::string_view turn, const Json& tools) const;

private:
    struct Delimiter {
        const ResponseField* opens;  ///< Null if the delimiter closes the current region.
        Match match;
    };

    const ResponseField* implicitField() const;
    std::optional<Delimiter> nextDelimiter(std::string_view turn, size_t from, const ResponseField* current,
                                           bool withCalls) const;

    Json defaults_;
    std::optional<Regex> anchor_;
    std::vector<ResponseField> fields_;  ///< Sorted by name, which decides between equal matches.
};

}  // namespace cohort::conversation
