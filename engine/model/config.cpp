#include "model/config.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/named.h"

namespace cohort {
namespace {

/// Typed, checked access to one object of config.json.
class ConfigReader {
public:
    ConfigReader(const Json& json, std::string where) : json_(json), where_(std::move(where)) {}

    bool has(const char* key) const { return json_.contains(key) && !json_[key].is_null(); }
    std::string place(const char* key) const { return where_ + ": " + key; }
    ConfigReader inside(const char* key) const { return {json_[key], place(key)}; }
    Error bad(const char* key, const std::string& problem) const {
        return badInput(place(key), problem, "check that Transformers saved this model");
    }

    template <typename T>
    T get(const char* key, std::optional<T> fallback = {}) const {
        if (!has(key)) {
            if (fallback) return *fallback;
            throw bad(key, "missing");
        }
        try {
            return json_[key].get<T>();
        } catch (const Json::exception&) {
            throw bad(key, inQuotes(dumpJson(json_[key])) + " has the wrong type");
        }
    }

    int64_t size(const char* key, std::optional<int64_t> fallback = {}) const {
        constexpr int64_t kLargest = 1 << 24;
        const auto value = get<int64_t>(key, fallback);
        if (value < 1 || value > kLargest) throw bad(key, concat("expected 1 to ", kLargest, ", got ", value));
        return value;
    }

    void refuse(const char* key) const {
        if (has(key) && json_[key] != false) {
            throw badInput(place(key), "models with this setting are not supported", "choose another model");
        }
    }

private:
    const Json& json_;
    std::string where_;
};

struct RopeScaling {
    std::string_view name;
    double (*apply)(double frequency, const ConfigReader& rope);
};

/// Slows the long waves by `factor`, leaves the short ones, and blends those between.
double scaleLikeLlama3(double frequency, const ConfigReader& rope) {
    const auto low = rope.get<double>("low_freq_factor");
    const auto high = rope.get<double>("high_freq_factor");
    const double turns = rope.get<double>("original_max_position_embeddings") * frequency / (2 * std::numbers::pi);
    const double blend = std::clamp((turns - low) / (high - low), 0.0, 1.0);
    return std::lerp(frequency / rope.get<double>("factor"), frequency, blend);
}

constexpr std::array kRopeScalings{
    RopeScaling{"default", [](double frequency, const ConfigReader&) { return frequency; }},
    RopeScaling{"linear",
                [](double frequency, const ConfigReader& in) { return frequency / in.get<double>("factor"); }},
    RopeScaling{"llama3", scaleLikeLlama3},
};

std::vector<float> ropeFrequencies(const ConfigReader& in, int64_t headSize) {
    // Transformers 5 moved rope_theta and rope_scaling into rope_parameters.
    const char* key = in.has("rope_scaling") ? "rope_scaling" : "rope_parameters";
    const ConfigReader rope = in.has(key) ? in.inside(key) : in;
    const auto theta = rope.get<double>("rope_theta", in.get<double>("rope_theta", 10000));
    const auto type = rope.get<std::string>("rope_type", rope.get<std::string>("type", "default"));
    const RopeScaling& scaling = findNamed(kRopeScalings, type, rope.place("rope_type"));
    std::vector<float> frequencies;
    for (int64_t i = 0; i < headSize; i += 2) {
        const double frequency = std::pow(theta, -static_cast<double>(i) / static_cast<double>(headSize));
        frequencies.push_back(static_cast<float>(scaling.apply(frequency, rope)));
    }
    return frequencies;
}

struct NamedActivation {
    std::string_view name;
    Activation activation;
};

constexpr std::array kGatedActivations{NamedActivation{"silu", Activation::SwiGlu}};
constexpr std::array kPlainActivations{
    NamedActivation{"gelu_new", Activation::GeluTanh},
    NamedActivation{"gelu_pytorch_tanh", Activation::GeluTanh},
    NamedActivation{"gelu", Activation::Gelu},
};

void describeLlama(const ConfigReader& in, ModelConfig& model) {
    const int64_t width = model.width = in.size("hidden_size");
    model.layers = in.size("num_hidden_layers");
    const int64_t heads = in.size("num_attention_heads");
    const int64_t headSize = in.size("head_dim", width / heads);
    model.attention = {heads, in.size("num_key_value_heads", heads), headSize, 1 / std::sqrt(headSize)};
    if (heads % model.attention.kvHeads != 0) throw in.bad("num_key_value_heads", "does not divide the heads");
    if (headSize % 2 != 0) throw in.bad("head_dim", "is odd");
    model.ropeFrequencies = ropeFrequencies(in, headSize);
    model.normEpsilon = in.get<double>("rms_norm_eps", 1e-6);
    model.activation =
        findNamed(kGatedActivations, in.get<std::string>("hidden_act", "silu"), in.place("hidden_act")).activation;
    model.tiedHead = in.get<bool>("tie_word_embeddings", false);

    const int64_t queries = model.attention.queryWidth();
    const int64_t keys = model.attention.keyWidth();
    const int64_t inner = in.size("intermediate_size");
    const bool bias = in.get<bool>("attention_bias", false);
    const bool mlpBias = in.get<bool>("mlp_bias", false);
    model.qkv = {{{"self_attn.q_proj", queries}, {"self_attn.k_proj", keys}, {"self_attn.v_proj", keys}}, width, bias};
    model.attentionOut = {{{"self_attn.o_proj", width}}, queries, bias};
    model.mlpIn = {{{"mlp.gate_proj", inner}, {"mlp.up_proj", inner}}, width, mlpBias};
    model.mlpOut = {{{"mlp.down_proj", width}}, inner, mlpBias};
    model.names = {.body = "model.",
                   .embedding = "embed_tokens",
                   .layers = "layers.",
                   .attentionNorm = "input_layernorm",
                   .mlpNorm = "post_attention_layernorm",
                   .finalNorm = "norm"};
}

void describeGpt2(const ConfigReader& in, ModelConfig& model) {
    in.refuse("scale_attn_by_inverse_layer_idx");
    in.refuse("add_cross_attention");
    const int64_t width = model.width = in.size("n_embd");
    model.layers = in.size("n_layer");
    model.contextLimit = in.size("n_positions");
    const int64_t heads = in.size("n_head");
    if (width % heads != 0) throw in.bad("n_head", "does not divide n_embd");
    const int64_t headSize = width / heads;
    model.attention = {heads, heads, headSize, in.get<bool>("scale_attn_weights", true) ? 1 / std::sqrt(headSize) : 1};
    model.norm = NormKind::Layer;
    model.normEpsilon = in.get<double>("layer_norm_epsilon", 1e-5);
    const auto activation = in.get<std::string>("activation_function", "gelu_new");
    model.activation = findNamed(kPlainActivations, activation, in.place("activation_function")).activation;
    model.tiedHead = in.get<bool>("tie_word_embeddings", true);
    model.storedTransposed = true;

    const int64_t inner = in.size("n_inner", 4 * width);
    model.qkv = {{{"attn.c_attn", 3 * width}}, width, true};
    model.attentionOut = {{{"attn.c_proj", width}}, width, true};
    model.mlpIn = {{{"mlp.c_fc", inner}}, width, true};
    model.mlpOut = {{{"mlp.c_proj", width}}, inner, true};
    model.names = {.body = "transformer.",
                   .embedding = "wte",
                   .positions = "wpe",
                   .layers = "h.",
                   .attentionNorm = "ln_1",
                   .mlpNorm = "ln_2",
                   .finalNorm = "ln_f"};
}

struct Family {
    std::string_view name;  ///< config.json's model_type
    void (*describe)(const ConfigReader&, ModelConfig&);
};

constexpr std::array kFamilies{Family{"llama", describeLlama}, Family{"gpt2", describeGpt2}};

void addEndTokens(const Json& json, const std::string& where, ModelConfig& model) {
    const ConfigReader in(json, where);
    if (!in.has("eos_token_id")) return;
    const Tokens ids =
        json["eos_token_id"].is_array() ? in.get<Tokens>("eos_token_id") : Tokens{in.get<TokenId>("eos_token_id")};
    std::copy_if(ids.begin(), ids.end(), std::back_inserter(model.endTokens),
                 [&](TokenId id) { return id >= 0 && id < model.vocabulary; });
}

}  // namespace

ModelConfig ModelConfig::parse(const Json& json, const std::string& where) {
    const ConfigReader in(json, where);
    const auto type = in.get<std::string>("model_type");
    const auto* family = std::find_if(kFamilies.begin(), kFamilies.end(), [&](auto& row) { return row.name == type; });
    if (family == kFamilies.end()) {
        throw badInput(where, "unknown architecture " + inQuotes(type),
                       "set model.name to a model of a supported family: " + join(namesOf(kFamilies)));
    }
    in.refuse("quantization_config");
    ModelConfig model;
    model.vocabulary = in.size("vocab_size");
    family->describe(in, model);
    addEndTokens(json, where, model);
    model.source = json;
    return model;
}

ModelConfig ModelConfig::load(const std::filesystem::path& folder) {
    const auto file = folder / "config.json";
    if (!std::filesystem::is_regular_file(file)) {
        throw badInput(folder.string(), "no config.json here",
                       "set model.name to a hub id, or to a folder that Transformers saved a model in");
    }
    ModelConfig model = parse(readJsonFile(file), file.string());
    if (const auto generation = folder / "generation_config.json"; std::filesystem::exists(generation)) {
        addEndTokens(readJsonFile(generation), generation.string(), model);
    }
    return model;
}

}  // namespace cohort
