#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/tokens.h"
#include "kernels/activation.h"
#include "kernels/attention.h"
#include "kernels/norm.h"

namespace cohort {

/// One of the family's linear modules, and how many outputs it has.
struct Projection {
    std::string module;
    int64_t size = 0;
};

/// Modules that read the same input. They are multiplied as one matrix.
struct LinearLayout {
    std::vector<Projection> parts;
    int64_t inputs = 0;
    bool bias = false;
};

/// Transformers' module names. Those inside a layer are relative to `layers` + its number.
struct ModuleNames {
    std::string body;  ///< Prefixes everything but the head. Some files leave it out.
    std::string embedding;
    std::string positions;  ///< Empty in families with rotary positions.
    std::string layers;
    std::string attentionNorm;
    std::string mlpNorm;
    std::string finalNorm;
    std::string head = "lm_head";
};

/// A model family is a description of the one transformer in these terms.
struct ModelConfig {
    int64_t vocabulary = 0;
    int64_t width = 0;
    int64_t layers = 0;
    std::optional<int64_t> contextLimit;  ///< Only learned positions run out.
    AttentionShape attention;
    std::vector<float> ropeFrequencies;
    NormKind norm = NormKind::Rms;
    double normEpsilon = 0;
    Activation activation = Activation::SwiGlu;
    LinearLayout qkv;
    LinearLayout attentionOut;
    LinearLayout mlpIn;
    LinearLayout mlpOut;
    bool tiedHead = false;
    bool storedTransposed = false;  ///< GPT-2 stores its matrices as [inputs, outputs].
    ModuleNames names;

    Tokens endTokens;  ///< From config.json and generation_config.json. Their sampling defaults are never read.
    Json source;       ///< config.json, for saving.

    std::string layerPrefix(int64_t layer) const { return names.body + names.layers + std::to_string(layer) + '.'; }

    static ModelConfig parse(const Json& json, const std::string& where);
    static ModelConfig load(const std::filesystem::path& folder);
};

}  // namespace cohort
