#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "base/error.h"

// What the readers of tokenizer.json's sections share.
namespace cohort::tokenizer_json {

/// Ids index tables, so a wild one must not decide how much is allocated.
constexpr int64_t kMostTokens = 1 << 22;

inline Error unsupported(const std::string& where, const std::string& what) {
    return badInput(where, what + " is not supported", "use a model with a byte-level BPE tokenizer");
}

/// The table's row for a step's type.
template <typename Table>
const auto& supported(const Table& table, std::string_view section, std::string_view type, const std::string& where) {
    for (const auto& row : table) {
        if (row.name == type) return row;
    }
    throw unsupported(where, concat("the ", section, " ", inQuotes(type)));
}

/// The member of that name; null if there is none.
inline const nlohmann::json& member(const nlohmann::json& object, const char* key) {
    static const nlohmann::json kNull;
    const auto found = object.find(key);
    return found == object.end() ? kNull : *found;
}

/// The steps of a section in order: none for null, and those under `key` for a Sequence.
inline std::vector<const nlohmann::json*> steps(const nlohmann::json& section, const char* key) {
    std::vector<const nlohmann::json*> found;
    for (std::vector<const nlohmann::json*> pending{&section}; !pending.empty();) {
        const nlohmann::json* step = pending.back();
        pending.pop_back();
        if (step->is_null()) continue;
        if (step->at("type") == "Sequence") {
            const nlohmann::json& inner = step->at(key);
            for (size_t i = inner.size(); i > 0; --i) pending.push_back(&inner.at(i - 1));
        } else {
            found.push_back(step);
        }
    }
    return found;
}

}  // namespace cohort::tokenizer_json
