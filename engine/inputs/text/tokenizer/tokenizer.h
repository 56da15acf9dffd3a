#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/tokens.h"

namespace cohort {

/// A model's Jinja chat template, and the file that it came from.
struct ChatTemplate {
    std::string text;
    std::string where;
};

/// The noncharacter U+FDD2. Inside the spelling of an added token, it marks that spelling as ordinary text.
inline constexpr std::string_view kTokenEscape = "\xEF\xB7\x92";

/// A byte-level or SentencePiece-style BPE tokenizer from tokenizer.json, with the same ids and text as Transformers.
/// Cheap to copy, and safe to use from several threads.
class Tokenizer {
public:
    /// Reads tokenizer.json and, where they exist, tokenizer_config.json, special_tokens_map.json,
    /// chat_template.jinja, generation_config.json and config.json. If these have no chat template, a multimodal
    /// model's processor_config.json or chat_template.json provides it.
    /// An `adapter` folder's own tokenizer, or else its chat template alone, takes the place of the model's.
    static Tokenizer load(const std::filesystem::path& folder, const std::filesystem::path& adapter = {});

    /// Ids 0 to 255 are the bytes and 256 is the end token `<|end|>`. It has no start token and no chat template.
    static Tokenizer bytes();

    /// Writes the files that `load` and Transformers' AutoTokenizer read.
    void save(const std::filesystem::path& folder) const;

    /// `addSpecialTokens` adds what the post-processor puts around a text. Bytes that are not UTF-8 count as U+FFFD.
    Tokens encode(std::string_view text, bool addSpecialTokens) const;

    /// Like `encode` without special tokens, but removes each kTokenEscape once the added tokens have been matched.
    Tokens encodeEscaped(std::string_view text) const;

    /// Always returns valid UTF-8: invalid sequences become U+FFFD. Unknown ids are skipped. A prefix space that the
    /// tokenizer adds is removed, so decoding a list is not the same as concatenating the decoded parts.
    std::string decode(std::span<const TokenId> tokens, bool skipSpecialTokens) const;

    /// The highest id plus one.
    int size() const;

    /// The bytes that a token adds after other text, which may be part of a character. Empty for an unknown id.
    std::string tokenBytes(TokenId token) const;

    /// The token's string in the vocabulary, such as `▁the` or `<s>`. Empty for an unknown id.
    std::string spelling(TokenId token) const;

    /// The tokenizer's end tokens, or else those in the model's config. May be empty.
    const Tokens& endTokens() const;

    /// The tokens that are never part of a reply: endTokens(), the config's end tokens, and the special start, pad and
    /// unknown tokens.
    Tokens controlTokens() const;

    /// Whether this is an added token, which is matched before BPE runs.
    bool isAdded(TokenId token) const;

    /// Whether `decode` can skip this token.
    bool isSpecial(TokenId token) const;

    /// The special tokens that appear literally in a text.
    std::vector<std::string> specialTokensIn(std::string_view text) const;

    /// The token that the model expects before every text, if it expects one: the post-processor adds it, or
    /// `add_bos_token` asks for it. GPT-2 and SmolLM2 name a `bos_token` but never add it, so they have none.
    std::optional<TokenId> startToken() const;

    /// The pad token, or else the first end token.
    std::optional<TokenId> padToken() const;

    /// The named special tokens, such as `bos_token` and `eos_token`, as a chat template sees them.
    const std::map<std::string, std::string>& namedTokens() const;

    const std::optional<ChatTemplate>& chatTemplate() const;

    /// The `response_template` of tokenizer_config.json, or null.
    nlohmann::ordered_json responseTemplate() const;

    /// The effective tokenizer.json, including the changes from the tokenizer class and the other config files.
    nlohmann::json definition() const;

private:
    struct Parts;
    explicit Tokenizer(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}

    std::shared_ptr<const Parts> parts_;
};

}  // namespace cohort
