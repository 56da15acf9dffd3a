#include "text/tokenizer.h"

#include <array>

#include "base/files.h"
#include "text/bpe.h"
#include "text/byte_alphabet.h"
#include "text/pre_tokenizer.h"
#include "text/tokenizer_config.h"
#include "text/tokenizer_json.h"
#include "text/unicode.h"

namespace cohort {

/// The tokens that the post-processor puts around a text.
struct TokenFrame {
    Tokens before;
    Tokens after;
};

namespace {

constexpr const char* kTokenizerFile = "tokenizer.json";

struct NormalizerType {
    std::string_view name;
    unicode::Form form;
};

constexpr std::array<NormalizerType, 4> kNormalizerTypes{{
    {"NFC", unicode::Form::Nfc},
    {"NFD", unicode::Form::Nfd},
    {"NFKC", unicode::Form::Nfkc},
    {"NFKD", unicode::Form::Nfkd},
}};

std::vector<unicode::Form> readNormalizer(const nlohmann::json& section, const std::string& where) {
    std::vector<unicode::Form> forms;
    for (const nlohmann::json* step : tokenizer_json::steps(section, "normalizers")) {
        const auto type = step->at("type").get<std::string>();
        forms.push_back(tokenizer_json::supported(kNormalizerTypes, "normalizer", type, where).form);
    }
    return forms;
}

TokenFrame readPostProcessor(const nlohmann::json& section, const std::string& where) {
    TokenFrame frame;
    for (const nlohmann::json* step : tokenizer_json::steps(section, "processors")) {
        const auto type = step->at("type").get<std::string>();
        if (type == "ByteLevel") continue;  // It only moves offsets.
        if (type != "TemplateProcessing") {
            throw tokenizer_json::unsupported(where, "the post-processor " + inQuotes(type));
        }
        Tokens before;
        int texts = 0;
        for (const auto& piece : step->at("single")) {
            if (piece.contains("Sequence")) {
                ++texts;
                continue;
            }
            const auto name = piece.at("SpecialToken").at("id").get<std::string>();
            for (const auto& id : step->at("special_tokens").at(name).at("ids")) {
                (texts == 0 ? before : frame.after).push_back(id.get<TokenId>());
            }
        }
        if (texts != 1) throw tokenizer_json::unsupported(where, "TemplateProcessing that drops or repeats the text");
        frame.before.insert(frame.before.begin(), before.begin(), before.end());
    }
    return frame;
}

void checkDecoder(const nlohmann::json& section, const std::string& where) {
    const auto steps = tokenizer_json::steps(section, "decoders");
    for (const nlohmann::json* step : steps) {
        const auto type = step->at("type").get<std::string>();
        if (type != "ByteLevel") throw tokenizer_json::unsupported(where, "the decoder " + inQuotes(type));
    }
    if (steps.size() != 1)
        throw tokenizer_json::unsupported(where, "a tokenizer without exactly one ByteLevel decoder");
}

/// tokenizer.json as the tokenizer's class reads it.
nlohmann::json parseTokenizerFile(const std::string& source, const TokenizerConfig& config) {
    auto file = nlohmann::json::parse(source);
    if (config.splitsLikeGpt2) {
        file["normalizer"] = nullptr;
        file["pre_tokenizer"] = {{"type", "ByteLevel"},
                                 {"add_prefix_space", config.settings.value("add_prefix_space", false)}};
        file["decoder"] = {{"type", "ByteLevel"}};
        for (const char* option : {"ignore_merges", "unk_token", "dropout"}) file.at("model").erase(option);
    }
    return file;
}

}  // namespace

struct Tokenizer::Parts {
    struct Entry {
        std::string bytes;
        bool special = false;
    };

    Parts(const nlohmann::json& file, std::string fileText, TokenizerConfig fileConfig, const std::string& where)
        : source(std::move(fileText)),
          config(std::move(fileConfig)),
          bpe(file.at("model"), where),
          forms(readNormalizer(tokenizer_json::member(file, "normalizer"), where)),
          preTokenizer(tokenizer_json::member(file, "pre_tokenizer"), where),
          frame(readPostProcessor(tokenizer_json::member(file, "post_processor"), where)) {
        checkDecoder(tokenizer_json::member(file, "decoder"), where);
        for (const auto& [token, id] : bpe.vocabulary()) enter(id, token, false);
        addTokens(tokenizer_json::member(file, "added_tokens"));
        findEndTokens();
        for (const Tokens* ids : {&frame.before, &frame.after}) {
            if (!std::all_of(ids->begin(), ids->end(), [&](TokenId id) { return knows(id); })) {
                throw badInput(where, "the post-processor adds an unknown token", "fetch the file again");
            }
        }
    }

    static std::shared_ptr<const Parts> read(std::string text, TokenizerConfig fileConfig, const std::string& where) {
        try {
            const nlohmann::json file = parseTokenizerFile(text, fileConfig);
            return std::make_shared<const Parts>(file, std::move(text), std::move(fileConfig), where);
        } catch (const nlohmann::json::exception& error) {
            const std::string_view detail = error.what();
            throw badInput(where, concat("not a valid tokenizer (", detail.substr(0, detail.find("; last read")), ")"),
                           "mend the file or fetch it again");
        }
    }

    bool knows(int64_t id) const { return id >= 0 && id < std::ssize(entries); }

    void enter(TokenId id, std::string_view token, bool special) {
        if (!knows(id)) entries.resize(id + 1);
        entries[id] = {fromByteAlphabet(token), special};
    }

    /// As in the reference, the ids in the files only give the order: a new token takes the next free id.
    void addTokens(const nlohmann::json& listed) {
        auto nextId = static_cast<TokenId>(entries.size());
        const auto add = [&](AddedToken token) {
            if (token.content.empty()) return;
            if (const auto known = added.find(token.content); known != added.end()) {
                token.id = known->second.id;
                token.special = token.special || known->second.special;
            } else {
                const auto id = bpe.find(token.content);
                token.id = id ? *id : nextId++;
            }
            added[token.content] = token;
        };
        for (const auto& entry : listed) add(readAddedToken(entry));
        for (const AddedToken& token : config.addedTokens) add(token);
        for (const AddedToken& token : config.specialTokens) {
            if (!added.contains(token.content)) add(token);
        }

        for (auto [content, token] : added) {
            if (token.normalized) token.content = normalize(content);
            enter(token.id, token.content, token.special);
            (token.normalized ? normalizedTokens : rawTokens).add(token);
        }
    }

    void findEndTokens() {
        const auto add = [&](int64_t id) {
            if (knows(id) && std::count(endTokens.begin(), endTokens.end(), id) == 0) {
                endTokens.push_back(static_cast<TokenId>(id));
            }
        };
        for (const std::string& token : config.endTokens) {
            if (const auto found = added.find(token); found != added.end()) add(found->second.id);
        }
        if (!endTokens.empty()) return;
        for (const int64_t id : config.modelEndIds) add(id);
    }

    std::string normalize(std::string_view text) const {
        std::string out(text);
        for (const unicode::Form form : forms) out = unicode::normalized(out, form);
        return out;
    }

    /// Encodes text in which the tokens that are matched before normalization have been found already.
    void encodePlain(std::string_view text, Tokens& out) const {
        const std::string normalized = normalize(text);
        for (const auto& piece : normalizedTokens.split(normalized)) {
            for (const std::string& word : preTokenizer.split(piece.text)) bpe.encode(word, out);
            if (piece.token != nullptr) out.push_back(piece.token->id);
        }
    }

    std::string source;  ///< tokenizer.json as read, for saving.
    TokenizerConfig config;
    Bpe bpe;
    std::vector<unicode::Form> forms;
    PreTokenizer preTokenizer;
    TokenFrame frame;
    std::map<std::string, AddedToken> added;
    AddedTokenFinder rawTokens;
    AddedTokenFinder normalizedTokens;
    std::vector<Entry> entries;  ///< By id.
    Tokens endTokens;
};

Tokenizer Tokenizer::load(const std::filesystem::path& folder) {
    const auto path = folder / kTokenizerFile;
    if (std::error_code ignored; !std::filesystem::exists(path, ignored)) {
        throw badInput(folder.string(), "no tokenizer.json here",
                       "use a model that has one; Transformers' tokenizer.save_pretrained writes it");
    }
    return Tokenizer(Parts::read(readFile(path), TokenizerConfig::read(folder), path.string()));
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
    writeFileAtomically(folder / kTokenizerFile, parts_->source);
    parts_->config.write(folder);
}

Tokens Tokenizer::encode(std::string_view text, bool addSpecialTokens) const {
    const TokenFrame& frame = parts_->frame;
    const std::string valid = unicode::repaired(text);
    Tokens out = addSpecialTokens ? frame.before : Tokens();
    for (const auto& piece : parts_->rawTokens.split(valid)) {
        parts_->encodePlain(piece.text, out);
        if (piece.token != nullptr) out.push_back(piece.token->id);
    }
    if (addSpecialTokens) out.insert(out.end(), frame.after.begin(), frame.after.end());
    return out;
}

std::string Tokenizer::decode(std::span<const TokenId> tokens, bool skipSpecialTokens) const {
    std::string text;
    for (const TokenId token : tokens) {
        if (!parts_->knows(token)) continue;
        const Parts::Entry& entry = parts_->entries[token];
        if (!skipSpecialTokens || !entry.special) text += entry.bytes;
    }
    return unicode::repaired(text);
}

int Tokenizer::size() const {
    return static_cast<int>(parts_->entries.size());
}

std::string Tokenizer::tokenBytes(TokenId token) const {
    return parts_->knows(token) ? parts_->entries[token].bytes : std::string();
}

const Tokens& Tokenizer::endTokens() const {
    return parts_->endTokens;
}

std::optional<TokenId> Tokenizer::startToken() const {
    if (parts_->frame.before.empty()) return std::nullopt;
    return parts_->frame.before.front();
}

std::optional<TokenId> Tokenizer::padToken() const {
    if (const auto name = namedTokens().find("pad_token"); name != namedTokens().end()) {
        if (const auto found = parts_->added.find(name->second); found != parts_->added.end()) return found->second.id;
    }
    if (endTokens().empty()) return std::nullopt;
    return endTokens().front();
}

const std::map<std::string, std::string>& Tokenizer::namedTokens() const {
    return parts_->config.namedTokens;
}

const std::optional<ChatTemplate>& Tokenizer::chatTemplate() const {
    return parts_->config.chatTemplate;
}

}  // namespace cohort
