#include "model/transformer.h"

#include <algorithm>

#include "base/error.h"
#include "model/lora.h"

namespace cohort {
namespace {

int64_t outputsOf(const LinearLayout& layout) {
    int64_t outputs = 0;
    for (const Projection& part : layout.parts) outputs += part.size;
    return outputs;
}

/// On a GPU an index out of range would end the process, so it is caught here.
void checkIndices(const std::vector<int64_t>& indices, int64_t limit, const char* what) {
    const auto [least, greatest] = std::minmax_element(indices.begin(), indices.end());
    if (*least >= 0 && *greatest < limit) return;
    throw badInput("model", concat(what, ' ', *least < 0 ? *least : *greatest, " is outside the model's ", limit),
                   "check that the text is not too long, and that the tokenizer belongs to this model");
}

}  // namespace

Transformer::Transformer(const ModelSource& source, const Placement& placement, Training training)
    : Transformer(ModelLoader{source.config,
                              source.lora,
                              {source.base, placement, training == Training::On && source.lora.rank == 0},
                              {source.adapter, placement, training == Training::On}}) {}

Transformer::Transformer(const ModelLoader& loader)
    : config_(loader.config),
      lora_(loader.lora),
      placement_(loader.base.placement),
      finalNorm_(loader, config_.names.body + config_.names.finalNorm) {
    checkLoraTargets(lora_, config_);
    const auto table = [&](const std::string& module, int64_t rows) {
        return loader.base.matrix(module + ".weight", rows, config_.width);
    };
    const ModuleNames& names = config_.names;
    embedding_ = table(names.body + names.embedding, config_.vocabulary);
    if (config_.contextLimit) positions_ = table(names.body + names.positions, *config_.contextLimit);
    if (!config_.tiedHead) head_ = table(names.head, config_.vocabulary);
    for (int64_t index = 0; index < config_.layers; ++index) layers_.emplace_back(loader, index);
}

std::vector<Weight> Transformer::weights() const {
    std::vector<Weight> list{embedding_, positions_, head_};
    finalNorm_.listWeights(list);
    for (const Layer& layer : layers_) layer.listWeights(list);
    std::erase_if(list, [](const Weight& weight) { return !weight.value.defined(); });
    return list;
}

std::vector<Weight> Transformer::trainableWeights() const {
    std::vector<Weight> list = weights();
    std::erase_if(list, [](const Weight& weight) { return !weight.trainable(); });
    return list;
}

Transformer Transformer::withFrozenAdapters() const {
    Transformer frozen = *this;
    for (Layer& layer : frozen.layers_) layer.freezeAdapters();
    return frozen;
}

Tensor Transformer::newCache(int64_t slots) const {
    return at::empty({config_.layers, slots, 2 * config_.attention.keyWidth()},
                     placement_.options(placement_.activations()));
}

int64_t Transformer::cacheBytesPerToken() const {
    const auto bytes = static_cast<int64_t>(c10::elementSize(placement_.activations()));
    return config_.layers * 2 * config_.attention.keyWidth() * bytes;
}

int64_t Transformer::tapeBytesPerToken() const {
    const auto bytes = static_cast<int64_t>(c10::elementSize(placement_.activations()));
    const int64_t values =
        2 * config_.width + outputsOf(config_.qkv) + config_.attention.queryWidth() + outputsOf(config_.mlpIn);
    return config_.layers * values * bytes;
}

Tensor Transformer::forward(const Batch& batch, const Tensor& cache, Tape* tape, const std::stop_token& stop) const {
    const at::Device device = placement_.device;
    BatchLayout layout{Attention(config_.attention, batch.spans, device, placement_.plainAttention), std::nullopt,
                       toTensor(batch.slots, device)};
    if (!config_.ropeFrequencies.empty()) layout.angles = Angles::at(batch.positions, config_.ropeFrequencies, device);

    checkIndices(batch.tokens, config_.vocabulary, "token id");
    const Tensor tokens = toTensor(batch.tokens, device);
    Tensor x = embedding_.value.index_select(0, tokens).to(placement_.activations());
    Tensor positions;
    if (config_.contextLimit) {
        checkIndices(batch.positions, *config_.contextLimit, "position");
        positions = toTensor(batch.positions, device);
        x.add_(positions_.value.index_select(0, positions));
    }

    std::vector<LayerTape> kept;
    for (int64_t index = 0; index < config_.layers; ++index) {
        throwIfStopped(stop);
        LayerTape saved;
        x = layers_[index].forward(x, layout, cache[index], saved);
        if (tape != nullptr) kept.push_back(tape->checkpointed ? LayerTape{saved.input} : std::move(saved));
    }
    if (tape != nullptr) *tape = {tape->checkpointed, std::move(layout), tokens, positions, std::move(kept), x};
    return finalNorm_.forward(x);
}

void Transformer::backward(Tape tape, const Tensor& dHidden, const Tensor& cache, const Tensor& dCache,
                           const std::stop_token& stop) const {
    const BatchLayout& layout = tape.layout.value();
    Tensor d = finalNorm_.backward(dHidden, tape.last);
    for (int64_t index = config_.layers - 1; index >= 0; --index) {
        throwIfStopped(stop);
        LayerTape saved = std::move(tape.layers[index]);
        if (tape.checkpointed) layers_[index].forward(Tensor(saved.input), layout, cache[index], saved);
        d = layers_[index].backward(d, layout, cache[index], dCache[index], saved);
    }
    if (embedding_.trainable()) embedding_.grad.index_add_(0, tape.tokens, atLeastFp32(d));
    if (positions_.trainable()) positions_.grad.index_add_(0, tape.positions, atLeastFp32(d));
}

}  // namespace cohort
