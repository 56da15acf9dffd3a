#include "model/model_files.h"

#include <memory>
#include <set>

#include "base/safetensors.h"
#include "base/weight_names.h"
#include "model/lora.h"

namespace cohort {
namespace {

constexpr std::string_view kAdapterFile = kAdapterWeights.front().name;

}  // namespace

void saveTrainedWeights(const Transformer& model, const std::string& baseModel, const std::filesystem::path& folder) {
    NamedTensors tensors;
    for (const Weight& weight : model.trainableWeights()) tensors[weight.name] = weight.asStored(weight.master);
    const auto writeJson = [&](const char* name, const Json& json) {
        writeFileAtomically(folder / name, dumpJson(json, 2) + '\n');
    };
    if (model.lora().rank > 0) {
        writeSafetensors(folder / kAdapterFile, tensors);
        writeJson(kAdapterConfig, adapterConfig(model.lora(), model.config(), baseModel));
        return;
    }
    writeSafetensors(folder / "model.safetensors", tensors);
    Json config = model.config().source;
    config["dtype"] = config["torch_dtype"] = "float32";
    writeJson("config.json", config);
    const Tokens& ends = model.config().endTokens;
    if (!ends.empty()) writeJson("generation_config.json", {{"eos_token_id", std::set(ends.begin(), ends.end())}});
}

WeightSource trainedWeights(const std::filesystem::path& folder, const ModelConfig& config, const LoraSettings& lora) {
    if (lora.rank == 0) return folderWeights(folder, config);
    return [file = std::make_shared<SafetensorsFile>(folder / kAdapterFile)](
               const std::string& name, at::IntArrayRef shape) { return file->read(name, shape); };
}

}  // namespace cohort
