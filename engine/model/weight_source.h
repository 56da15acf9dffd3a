#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/random.h"
#include "base/tensors.h"
#include "model/config.h"

namespace cohort {

/// Gives the tensor of a Transformers name, on the CPU and as stored. Any other shape is an error.
using WeightSource = std::function<Tensor(const std::string& name, at::IntArrayRef shape)>;

/// model.safetensors, or the shards that its index lists.
std::vector<std::filesystem::path> weightFiles(const std::filesystem::path& folder);

/// Opens and checks every file at once; reads each tensor when asked.
WeightSource folderWeights(const std::filesystem::path& folder, const ModelConfig& config);

/// fp32 values within ±bound.
Tensor uniformTensor(const RandomKey& key, at::IntArrayRef shape, double bound);

/// An untrained model. Each tensor depends on its name and the seed alone.
WeightSource randomWeights(uint64_t seed);

/// builtin:tiny: a two-layer Llama over a byte tokenizer. Its weights are randomWeights(kTinySeed).
ModelConfig tinyConfig();
constexpr uint64_t kTinySeed = 0;

}  // namespace cohort
