#include "inputs/reward/builtin/json_schema.h"

// Valijson otherwise aborts on a malformed schema.
#define VALIJSON_USE_EXCEPTIONS 1

#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "core/base/error.h"

namespace cohort {
namespace {

/// Valijson recurses without end on a reference to another document, or on a cycle. So references are followed here
/// first, within a `budget` of values.
void checkReferences(const Json& part, const Json& schema, int depth, int& budget) {
    constexpr int kMaxDepth = 100;
    if (depth > kMaxDepth || --budget < 0) throw std::runtime_error("it is recursive or too large");
    if (!part.is_structured()) return;
    for (const auto& item : part.items()) {
        if (item.key() != "$ref" || !item.value().is_string()) {
            checkReferences(item.value(), schema, depth + 1, budget);
            continue;
        }
        const std::string target = item.value();
        if (!target.starts_with('#')) throw std::runtime_error("it refers to " + inQuotes(target));
        checkReferences(schema.at(Json::json_pointer(target.substr(1))), schema, depth + 1, budget);
    }
}

size_t longestText(const Json& value) {
    if (!value.is_structured()) return value.is_string() ? value.get_ref<const std::string&>().size() : 0;
    size_t longest = 0;
    for (const auto& item : value.items()) longest = std::max({longest, item.key().size(), longestText(item.value())});
    return longest;
}

}  // namespace

JsonSchema::JsonSchema(const Json& schema, const std::string& where)
    : schema_(std::make_shared<valijson::Schema>()),
      hasPatterns_(dumpJson(schema).find("\"pattern") != std::string::npos) {
    try {
        int budget = 100'000;
        checkReferences(schema, schema, 0, budget);
        const nlohmann::json document = schema;
        valijson::SchemaParser().populateSchema(valijson::adapters::NlohmannJsonAdapter(document), *schema_);
    } catch (const std::exception& error) {
        throw badInput(where, concat("this is not a usable JSON Schema (", error.what(), ')'),
                       "write it in draft 7, without recursion or references to other documents");
    }
}

std::optional<std::string> JsonSchema::violation(const Json& value) const {
    // Patterns are matched by std::regex, which takes stack space for every character.
    constexpr size_t kMaxMatchedBytes = 2000;
    if (hasPatterns_ && longestText(value) > kMaxMatchedBytes)
        return concat("a text of over ", kMaxMatchedBytes, " bytes, which is too long for a pattern");
    const nlohmann::json document = value;
    valijson::ValidationResults results;
    if (valijson::Validator().validate(*schema_, valijson::adapters::NlohmannJsonAdapter(document), &results))
        return std::nullopt;
    valijson::ValidationResults::Error first;
    results.popError(first);
    return join(first.context, "") + ": " + first.description;
}

}  // namespace cohort
