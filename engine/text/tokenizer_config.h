#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "text/added_tokens.h"
#include "text/tokenizer.h"
#include "text/tokenizer_class.h"

namespace cohort {

/// What Transformers adds to tokenizer.json from the files beside it.
struct TokenizerConfig {
    /// `tokenizerFile` is the text of the folder's tokenizer.json.
    static TokenizerConfig read(const std::filesystem::path& folder, std::string_view tokenizerFile);

    /// Writes tokenizer_config.json and the chat template.
    void write(const std::filesystem::path& folder) const;

    /// tokenizer_config.json, with what other files contribute written in.
    Json settings = Json::object();

    const TokenizerClass* tokenizerClass = nullptr;  ///< Null if tokenizer.json is followed as it is.

    std::optional<std::vector<AddedToken>> addedTokens;  ///< `added_tokens_decoder`, by id.
    std::vector<AddedToken> specialTokens;               ///< The named tokens, then the extra ones.
    std::map<std::string, std::string> namedTokens;
    std::vector<std::string> endTokens;
    std::vector<int64_t> modelEndIds;  ///< From generation_config.json and config.json.
    std::optional<ChatTemplate> chatTemplate;
};

}  // namespace cohort
