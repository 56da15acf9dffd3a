#include "inputs/text/tokenizer/tokenizer.h"

#include <set>

#include "core/base/files.h"
#include "core/base/input_limits.h"
#include "inputs/text/deadline.h"
#include "inputs/text/tokenizer/bpe.h"
#include "inputs/text/tokenizer/byte_alphabet.h"
#include "inputs/text/tokenizer/decoder.h"
#include "inputs/text/tokenizer/normalizer.h"
#include "inputs/text/tokenizer/pattern.h"
#include "inputs/text/tokenizer/post_processor.h"
#include "inputs/text/tokenizer/pre_tokenizer.h"
#include "inputs/text/tokenizer/tokenizer_config.h"
#include "inputs/text/tokenizer/tokenizer_json.h"
#include "inputs/text/unicode.h"

namespace cohort {
namespace {

constexpr const char* kTokenizerFile = "tokenizer.json";

/// Parses tokenizer.json and applies the tokenizer class's overrides.
nlohmann::json parseTokenizerFile(const std::string& source, const TokenizerConfig& config) {
    auto file = nlohmann::json::parse(source);
    if (config.tokenizerClass != nullptr) config.tokenizerClass->rebuild(file, config.settings);
    if (config.usesMistralPattern) applyMistralPattern(file);
    return file;
}

Error missingTokenizer(const std::filesystem::path& folder) {
    std::string problem = "no tokenizer.json here";
    for (const char* other : {"tokenizer.model", "tekken.json", "vocab.json"}) {
        if (std::error_code ignored; !std::filesystem::exists(folder / other, ignored)) continue;
        problem += concat(", and ", other, " is not supported");
        break;
    }
    return badInput(folder.string(), problem,
                    "write one into a copy of the model with Transformers: "
                    "AutoTokenizer.from_pretrained(FOLDER).save_pretrained(FOLDER)");
}

/// Adds the token's size to `total`, and checks both against the limits.
void countAddedToken(const std::string& content, size_t& total, const std::string& where) {
    namespace limits = tokenizer_limits;
    total += content.size();
    limits::checkCount(content.size(), limits::kMaxAddedTokenBytes, "bytes in one added token", where);
    limits::checkCount(total, limits::kMaxTotalAddedBytes, "bytes in all added tokens", where);
}

}  // namespace

struct Tokenizer::Parts {
    struct Entry {
        std::string spelling;  ///< Empty for an id that the files leave out.
        std::string decoded;   ///< For an added token, the text that the decoder receives.
        bool special = false;
    };

    Parts(const nlohmann::json& file, std::string fileText, TokenizerConfig fileConfig, const std::string& where)
        : source(std::move(fileText)),
          config(std::move(fileConfig)),
          bpe(file.at("model"), where),
          normalizer(tokenizer_json::member(file, "normalizer"), where),
          preTokenizer(tokenizer_json::member(file, "pre_tokenizer"), where),
          frame(readPostProcessor(tokenizer_json::member(file, "post_processor"), where)),
          decoder(tokenizer_json::member(file, "decoder"), where) {
        for (const auto& [token, id] : bpe.vocabulary()) entryOf(id).spelling = token;
        addTokens(tokenizer_json::member(file, "added_tokens"), where);
        indexAddedTokens(where);
        findEndTokens();
        for (const Tokens* ids : {&frame.before, &frame.after}) {
            if (!std::all_of(ids->begin(), ids->end(), [&](TokenId id) { return knows(id); })) {
                throw badInput(where, "the post-processor adds an unknown token", "fetch the file again");
            }
        }
    }

    static std::shared_ptr<const Parts> read(std::string text, TokenizerConfig fileConfig, const std::string& where) {
        const std::string hint = "fix the file or fetch it again";
        checkJsonLimits(text, kMaxJsonValuesInFile, where, hint);
        const RegexTimeLimit time(size_t{0});
        try {
            const nlohmann::json file = parseTokenizerFile(text, fileConfig);
            return std::make_shared<const Parts>(file, std::move(text), std::move(fileConfig), where);
        } catch (const nlohmann::json::exception& error) {
            constexpr size_t kMaxDetailBytes = 300;
            const std::string_view detail = std::string_view(error.what()).substr(0, kMaxDetailBytes);
            throw badInput(where, concat("not a valid tokenizer (", detail.substr(0, detail.find("; last read")), ")"),
                           hint);
        }
    }

    bool knows(int64_t id) const { return id >= 0 && id < std::ssize(entries); }

    Entry& entryOf(TokenId id) {
        if (!knows(id)) entries.resize(id + 1);
        return entries[id];
    }

    /// The token as the decoder gets it. Empty for an unknown id.
    std::string decoderInput(TokenId id) const {
        if (!knows(id)) return {};
        return entries[id].decoded.empty() ? entries[id].spelling : entries[id].decoded;
    }

    std::optional<TokenId> namedToken(const std::string& name) const {
        const auto content = config.namedTokens.find(name);
        const auto found = content == config.namedTokens.end() ? added.end() : added.find(content->second);
        return found == added.end() ? std::nullopt : std::optional(found->second.id);
    }

    /// As in Hugging Face's tokenizers, the ids in the files only give the order: a new token takes the next free id.
    void addTokens(const nlohmann::json& listed, const std::string& where) {
        auto nextId = static_cast<TokenId>(entries.size());
        size_t bytes = 0;
        const auto add = [&](AddedToken token) {
            if (token.content.empty()) return;
            if (const auto known = added.find(token.content); known != added.end()) {
                token.id = known->second.id;
                token.special = token.special || known->second.special;
            } else {
                countAddedToken(token.content, bytes, where);
                const auto id = bpe.find(token.content);
                token.id = id ? *id : nextId++;
            }
            added[token.content] = token;
        };
        std::vector<AddedToken> inFile;
        for (const auto& entry : listed) inFile.push_back(readAddedToken(entry));
        if (config.tokenizerClass == nullptr) std::for_each(inFile.begin(), inFile.end(), add);
        std::set<std::string_view> named;
        for (const auto& entry : config.namedTokens) named.insert(entry.second);
        for (AddedToken token : config.addedTokens.value_or(inFile)) {
            token.special = token.special || named.contains(token.content);
            add(token);
        }
        const bool resets = config.tokenizerClass != nullptr && config.tokenizerClass->resetsSpecialTokens;
        for (const AddedToken& token : config.specialTokens) {
            if (resets) {
                add({token.content, true});
            } else if (!added.contains(token.content)) {
                add(token);
            }
        }
    }

    void indexAddedTokens(const std::string& where) {
        size_t bytes = 0;
        for (auto [content, token] : added) {
            if (token.normalized) token.content = normalizer.normalize({content}).text;
            countAddedToken(token.content, bytes, where);
            // Hugging Face decodes a token in its normalized form, and does not treat it as special if that differs.
            entryOf(token.id) = {content, token.content, token.special && token.content == content};
            (token.normalized ? normalizedTokens : rawTokens).add(token);
        }
    }

    void findEndTokens() {
        std::set<int64_t> seen;
        const auto add = [&](int64_t id) {
            if (knows(id) && seen.insert(id).second) endTokens.push_back(static_cast<TokenId>(id));
        };
        for (const std::string& token : config.endTokens) {
            if (const auto found = added.find(token); found != added.end()) add(found->second.id);
        }
        if (!endTokens.empty()) return;
        for (const int64_t id : config.modelEndIds) add(id);
    }

    void encode(std::string_view text, bool hasEscapes, Tokens& out) const {
        const RegexTimeLimit time(text.size());
        Fragment input{unicode::repaired(text)};
        if (!input.text.empty()) input.firstCharBytes = unicode::characterAt(input.text, 0).size;
        for (const auto& piece : rawTokens.split(input.text)) {
            encodePlain(input.part(piece.text), hasEscapes, out);
            if (piece.token != nullptr) out.push_back(piece.token->id);
        }
    }

    /// Encodes text that has already been split at the added tokens that are matched before normalization.
    void encodePlain(Fragment text, bool hasEscapes, Tokens& out) const {
        const Fragment normalized = normalizer.normalize(std::move(text));
        for (const auto& piece : normalizedTokens.split(normalized.text)) {
            Fragment part = normalized.part(piece.text);
            if (hasEscapes && part.text.find(kTokenEscape) != std::string::npos) {
                encodeWithoutAddedTokens(Pattern(std::string(kTokenEscape)).replaced(part, ""), out);
            } else {
                for (const Fragment& word : preTokenizer.split(std::move(part))) bpe.encode(word.text, out);
            }
            if (piece.token != nullptr) out.push_back(piece.token->id);
        }
    }

    /// BPE itself can produce an added token that is also in the vocabulary. Its characters are encoded instead.
    void encodeWithoutAddedTokens(Fragment text, Tokens& out) const {
        for (const Fragment& word : preTokenizer.split(std::move(text))) {
            Tokens ids;
            bpe.encode(word.text, ids);
            for (const TokenId id : ids) {
                const Entry& entry = entries[id];
                if (entry.decoded.empty() || word.text.find(entry.spelling) == std::string::npos) {
                    out.push_back(id);
                    continue;
                }
                for (const auto character : unicode::characters(entry.spelling))
                    bpe.encode(std::string(character), out);
            }
        }
    }

    std::string source;  ///< tokenizer.json as read, for saving.
    TokenizerConfig config;
    Bpe bpe;
    Normalizer normalizer;
    PreTokenizer preTokenizer;
    TokenFrame frame;
    TextDecoder decoder;
    std::map<std::string, AddedToken> added;
    AddedTokenFinder rawTokens;
    AddedTokenFinder normalizedTokens;
    std::vector<Entry> entries;  ///< Indexed by token id.
    Tokens endTokens;
};

Tokenizer Tokenizer::load(const std::filesystem::path& folder, const std::filesystem::path& adapter) {
    const auto path = folderWith(kTokenizerFile, folder, adapter) / kTokenizerFile;
    if (std::error_code ignored; !std::filesystem::exists(path, ignored)) throw missingTokenizer(folder);
    std::string source = readFileUpTo(path, kMaxJsonFileBytes);
    TokenizerConfig config = TokenizerConfig::read(folder, adapter, source);
    return Tokenizer(Parts::read(std::move(source), std::move(config), path.string()));
}

Tokenizer Tokenizer::bytes() {
    Json file = Json::parse(R"({
        "version": "1.0", "truncation": null, "padding": null, "normalizer": null, "post_processor": null,
        "added_tokens": [{"id": 256, "content": "<|end|>", "special": true, "normalized": false,
                          "single_word": false, "lstrip": false, "rstrip": false}],
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false},
        "decoder": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false},
        "model": {"type": "BPE", "vocab": {}, "merges": []}})");
    for (int byte = 0; byte < 256; ++byte) {
        file["model"]["vocab"][toByteAlphabet(std::string(1, static_cast<char>(byte)))] = byte;
    }
    const std::string end = "<|end|>";
    TokenizerConfig config;
    config.settings = {{"tokenizer_class", "PreTrainedTokenizerFast"}, {"eos_token", end}, {"pad_token", end}};
    config.namedTokens = {{"eos_token", end}, {"pad_token", end}};
    config.endTokens = {end};
    return Tokenizer(Parts::read(dumpJson(file, 2) + '\n', std::move(config), "the byte tokenizer"));
}

void Tokenizer::save(const std::filesystem::path& folder) const {
    createFolders(folder);
    // Whether Mistral's pattern applies depends on config.json, which the copy lacks.
    const bool isPatched = parts_->config.usesMistralPattern;
    writeFileAtomically(folder / kTokenizerFile,
                        isPatched ? parseTokenizerFile(parts_->source, parts_->config).dump() : parts_->source);
    parts_->config.write(folder);
}

Tokens Tokenizer::encode(std::string_view text, bool addSpecialTokens) const {
    const TokenFrame& frame = parts_->frame;
    Tokens out = addSpecialTokens ? frame.before : Tokens();
    parts_->encode(text, /*hasEscapes=*/false, out);
    if (addSpecialTokens) out.insert(out.end(), frame.after.begin(), frame.after.end());
    return out;
}

Tokens Tokenizer::encodeEscaped(std::string_view text) const {
    Tokens out;
    parts_->encode(text, /*hasEscapes=*/true, out);
    return out;
}

std::string Tokenizer::decode(std::span<const TokenId> tokens, bool skipSpecialTokens) const {
    TextDecoder::Pieces pieces;
    for (const TokenId token : tokens) {
        std::string piece = parts_->decoderInput(token);
        if (!piece.empty() && !(skipSpecialTokens && parts_->entries[token].special))
            pieces.push_back(std::move(piece));
    }
    return parts_->decoder.decode(std::move(pieces));
}

int Tokenizer::size() const {
    return static_cast<int>(parts_->entries.size());
}

std::string Tokenizer::tokenBytes(TokenId token) const {
    return parts_->decoder.bytesOf(parts_->decoderInput(token));
}

std::string Tokenizer::spelling(TokenId token) const {
    return parts_->knows(token) ? parts_->entries[token].spelling : std::string();
}

const Tokens& Tokenizer::endTokens() const {
    return parts_->endTokens;
}

Tokens Tokenizer::controlTokens() const {
    Tokens control = endTokens();
    for (const int64_t id : parts_->config.modelEndIds) {
        if (parts_->knows(id) && parts_->entries[id].special) control.push_back(static_cast<TokenId>(id));
    }
    for (const char* name : {"bos_token", "pad_token", "unk_token"}) {
        if (const auto id = parts_->namedToken(name)) control.push_back(*id);
    }
    return control;
}

bool Tokenizer::isAdded(TokenId token) const {
    return parts_->knows(token) && !parts_->entries[token].decoded.empty();
}

bool Tokenizer::isSpecial(TokenId token) const {
    return parts_->knows(token) && parts_->entries[token].special;
}

std::vector<std::string> Tokenizer::specialTokensIn(std::string_view text) const {
    std::vector<std::string> found;
    for (const auto& piece : parts_->rawTokens.split(text)) {
        if (piece.token != nullptr && piece.token->special) found.push_back(piece.token->content);
    }
    return found;
}

std::optional<TokenId> Tokenizer::startToken() const {
    if (!parts_->frame.before.empty()) return parts_->frame.before.front();
    const bool asked = parts_->config.settings.value("add_bos_token", Json()) == Json(true);
    return asked ? parts_->namedToken("bos_token") : std::nullopt;
}

std::optional<TokenId> Tokenizer::padToken() const {
    if (const auto named = parts_->namedToken("pad_token")) return named;
    if (endTokens().empty()) return std::nullopt;
    return endTokens().front();
}

const std::map<std::string, std::string>& Tokenizer::namedTokens() const {
    return parts_->config.namedTokens;
}

const std::optional<ChatTemplate>& Tokenizer::chatTemplate() const {
    return parts_->config.chatTemplate;
}

Json Tokenizer::responseTemplate() const {
    return parts_->config.settings.value("response_template", Json());
}

nlohmann::json Tokenizer::definition() const {
    nlohmann::json file = parseTokenizerFile(parts_->source, parts_->config);
    nlohmann::json& listed = file["added_tokens"] = nlohmann::json::array();
    for (const auto& [content, token] : parts_->added) {
        listed.push_back({{"id", token.id},
                          {"content", content},
                          {"special", token.special},
                          {"lstrip", token.leftStrip},
                          {"rstrip", token.rightStrip}});
    }
    return file;
}

}  // namespace cohort
