#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/base/json.h"

namespace valijson {
class Schema;
}

namespace cohort {

/// A JSON Schema of draft 7.
class JsonSchema {
public:
    /// Throws bad input at `where` if the schema is malformed or recursive, or refers to another document.
    JsonSchema(const Json& schema, const std::string& where);

    /// The first way in which the value breaks the schema, if there is one.
    std::optional<std::string> violation(const Json& value) const;

private:
    std::shared_ptr<valijson::Schema> schema_;
    bool hasPatterns_;
};

}  // namespace cohort
