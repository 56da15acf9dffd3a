#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "text/added_tokens.h"
#include "text/tokenizer.h"

namespace cohort {

/// What Transformers adds to tokenizer.json from the files beside it.
struct TokenizerConfig {
    static TokenizerConfig read(const std::filesystem::path& folder);

    /// Writes tokenizer_config.json and the chat template.
    void write(const std::filesystem::path& folder) const;

    /// tokenizer_config.json, with what other files contribute written in.
    Json settings = Json::object();

    /// Transformers' GPT2Tokenizer takes its vocabulary, merges and post-processor from tokenizer.json, but splits
    /// text in GPT-2's way whatever that file says.
    bool splitsLikeGpt2 = false;

    std::vector<AddedToken> addedTokens;    ///< `added_tokens_decoder`, by id.
    std::vector<AddedToken> specialTokens;  ///< The named tokens, then the extra ones.
    std::map<std::string, std::string> namedTokens;
    std::vector<std::string> endTokens;
    std::vector<int64_t> modelEndIds;  ///< From generation_config.json and config.json.
    std::optional<ChatTemplate> chatTemplate;
};

}  // namespace cohort
