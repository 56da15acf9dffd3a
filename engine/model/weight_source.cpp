#include "model/weight_source.h"

#include <cmath>
#include <memory>
#include <set>

#include "base/error.h"
#include "base/safetensors.h"

namespace cohort {

std::vector<std::filesystem::path> weightFiles(const std::filesystem::path& folder) {
    if (const auto whole = folder / "model.safetensors"; std::filesystem::exists(whole)) return {whole};
    const auto indexFile = folder / "model.safetensors.index.json";
    if (!std::filesystem::exists(indexFile)) {
        throw badInput(folder.string(), "no model.safetensors or model.safetensors.index.json here",
                       "save the model as safetensors with Transformers' save_pretrained");
    }
    const Json index = readJsonFile(indexFile);
    if (!index.contains("weight_map") || index["weight_map"].empty()) {
        throw badInput(indexFile.string(), "no weight_map", "download or copy the file again");
    }
    std::set<std::filesystem::path> shards;
    for (const Json& shard : index["weight_map"]) {
        if (!shard.is_string() || shard.get<std::string>().find('/') != std::string::npos) {
            throw badInput(indexFile.string(), dumpJson(shard) + " is not the name of a file in this folder",
                           "download or copy the file again");
        }
        shards.insert(folder / shard.get<std::string>());
    }
    return {shards.begin(), shards.end()};
}

WeightSource folderWeights(const std::filesystem::path& folder, const ModelConfig& config) {
    auto files = std::make_shared<std::vector<SafetensorsFile>>();
    for (const auto& path : weightFiles(folder)) files->emplace_back(path);
    return [files, folder, body = config.names.body](const std::string& name, at::IntArrayRef shape) {
        const std::string bare = name.starts_with(body) ? name.substr(body.size()) : name;
        for (SafetensorsFile& file : *files) {
            const std::string& stored = file.contains(name) ? name : bare;
            if (file.contains(stored)) return file.read(stored, shape);
        }
        throw badInput(folder.string(), "the weights hold no tensor " + inQuotes(name),
                       "check that they and config.json belong to the same causal language model");
    };
}

Tensor uniformTensor(const RandomKey& key, at::IntArrayRef shape, double bound) {
    Tensor tensor = at::empty(shape, at::kFloat);
    auto* values = tensor.data_ptr<float>();
    for (int64_t i = 0; i < tensor.numel(); ++i) values[i] = static_cast<float>((2 * key.uniform(i) - 1) * bound);
    return tensor;
}

WeightSource randomWeights(uint64_t seed) {
    return [seed](const std::string& name, at::IntArrayRef shape) {
        if (shape.size() == 1) return at::empty(shape, at::kFloat).fill_(name.ends_with(".bias") ? 0 : 1);
        // The variance that keeps a product's outputs as large as its inputs.
        const double bound = std::sqrt(3.0 / static_cast<double>(shape.back()));
        return uniformTensor(RandomKey(seed, Purpose::Weights).with(name), shape, bound);
    };
}

ModelConfig tinyConfig() {
    constexpr std::string_view kJson = R"({
        "architectures": ["LlamaForCausalLM"], "model_type": "llama", "vocab_size": 257, "hidden_size": 64,
        "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2,
        "max_position_embeddings": 8192, "rms_norm_eps": 1e-6, "rope_theta": 10000.0, "tie_word_embeddings": true,
        "bos_token_id": null, "eos_token_id": 256})";
    return ModelConfig::parse(parseJson(kJson, "builtin:tiny", ""), "builtin:tiny");
}

}  // namespace cohort
