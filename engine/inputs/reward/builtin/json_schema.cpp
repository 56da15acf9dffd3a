#include "inputs/reward/builtin/json_schema.h"

#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "core/base/error.h"

namespace cohort {

JsonSchema::JsonSchema(const Json& schema, const std::string& where) : schema_(std::make_shared<valijson::Schema>()) {
    try {
        const nlohmann::json document = schema;
        valijson::SchemaParser().populateSchema(valijson::adapters::NlohmannJsonAdapter(document), *schema_);
    } catch (const std::exception& error) {
        throw badInput(where, concat("this is not a usable JSON Schema (", error.what(), ')'),
                       "write it in draft 7, without references to other documents");
    }
}

std::optional<std::string> JsonSchema::violation(const Json& value) const {
    const nlohmann::json document = value;
    valijson::ValidationResults results;
    if (valijson::Validator().validate(*schema_, valijson::adapters::NlohmannJsonAdapter(document), &results))
        return std::nullopt;
    valijson::ValidationResults::Error first;
    results.popError(first);
    return join(first.context, "") + ": " + first.description;
}

}  // namespace cohort
