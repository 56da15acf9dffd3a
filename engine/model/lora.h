#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "model/config.h"
#include "model/lora_settings.h"
#include "model/weight_source.h"

namespace cohort {

/// Whether the module of this full name gets an adapter.
bool isLoraTarget(const LoraSettings& lora, const std::string& module);

/// Refuses a target that names none of the model's linear modules.
void checkLoraTargets(const LoraSettings& lora, const ModelConfig& config);

/// PEFT's name for matrix 'A' or 'B' of a module's adapter.
std::string loraTensorName(const std::string& module, char matrix);

/// An adapter that changes nothing yet: A is uniform within ±1/√inputs and B is zero, as in PEFT.
WeightSource freshAdapter(uint64_t seed);

/// PEFT's adapter_config.json.
Json adapterConfig(const LoraSettings& lora, const ModelConfig& config, const std::string& baseModel);

}  // namespace cohort
