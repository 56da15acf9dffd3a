#include "model/transformer.h"

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "model/lora.h"

namespace cohort {
namespace {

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
                              {source.base, placement, training == Training::On && source.lora.rank == 0, source.codes},
                              {source.adapter, placement, training == Training::On}}) {}

Transformer::Transformer(const ModelLoader& loader)
    : config_(loader.config),
      lora_(loader.lora),
      placement_(loader.base.placement),
      finalNorm_(loader, config_.names.body + config_.names.finalNorm, config_.width) {
    checkLoraTargets(lora_, config_);
    const auto table = [&](const std::string& module, int64_t rows) {
        return loader.base.matrix(module + ".weight", rows, config_.width);
    };
    const ModuleNames& names = config_.names;
    embedding_ = table(names.body + names.embedding, config_.vocabulary);
    if (!names.positions.empty()) positions_ = table(names.body + names.positions, config_.contextLimit.value());
    if (!config_.tiedHead) head_ = table(names.head, config_.vocabulary);
    for (int64_t index = 0; index < config_.layers; ++index) layers_.emplace_back(loader, index);
}

std::vector<Weight> Transformer::weights() const {
    std::vector<Weight> list{embedding_, positions_, head_};
    finalNorm_.listWeights(list);
    for (const Layer& layer : layers_) layer.listWeights(list);
    std::erase_if(list, [](const Weight& weight) { return !weight.exists(); });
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

BatchLayout Transformer::layOut(const Batch& batch) const {
    const at::Device device = placement_.device;
    checkIndices(batch.tokens, config_.vocabulary, "token id");
    if (config_.contextLimit) checkIndices(batch.positions, *config_.contextLimit, "position");
    BatchLayout layout{.tokens = toTensor(batch.tokens, device), .slots = toTensor(batch.slots, device)};
    if (positions_.exists()) layout.positions = toTensor(batch.positions, device);
    for (const LayerKind& kind : config_.layerKinds) {
        AttentionShape shape = config_.attention;
        shape.window = kind.window;
        layout.kinds.push_back({Attention(shape, batch.spans, device, placement_.plainAttention)});
        if (kind.rope) layout.kinds.back().angles = Angles::at(batch.positions, *kind.rope, device);
    }
    return layout;
}

Tensor Transformer::runLayers(const BatchLayout& layout, const Tensor& cache, const std::stop_token& stop,
                              const std::function<void(int64_t, LayerTape&&)>& keep) const {
    Tensor x = embedding_.value.index_select(0, layout.tokens).to(placement_.activations());
    if (config_.embeddingScale != 1) x.mul_(config_.embeddingScale);
    if (layout.positions.defined()) x.add_(positions_.value.index_select(0, layout.positions));
    for (int64_t index = 0; index < config_.layers; ++index) {
        throwIfStopped(stop);
        LayerTape saved;
        x = layers_[index].forward(x, layout, cache[index], saved);
        keep(index, std::move(saved));
    }
    return x;
}

Tensor Transformer::forward(const Batch& batch, const Tensor& cache, Recording* recording,
                            const std::stop_token& stop) const {
    const auto keep = [&](int64_t stage, const LayerTape& saved) {
        if (recording != nullptr) recording->keep(stage, saved);
    };
    if (recording != nullptr) recording->begin(batch.rows());
    const Tensor last = runLayers(layOut(batch), cache, stop, keep);
    keep(config_.layers, {last});
    return finalNorm_.forward(last);
}

Tape Transformer::tape(const Batch& batch, const Tensor& cache, bool checkpointed, const std::stop_token& stop) const {
    const BatchLayout layout = layOut(batch);
    const auto kept = std::make_shared<std::vector<LayerTape>>();
    const Tensor last = runLayers(layout, cache, stop, [&](int64_t /*layer*/, LayerTape&& saved) {
        kept->push_back(checkpointed ? LayerTape{saved.input} : std::move(saved));
    });
    const auto take = [this, kept, layout, cache, checkpointed](int64_t index) {
        LayerTape saved = std::move(kept->at(index));
        if (checkpointed) layers_[index].forward(Tensor(saved.input), layout, cache[index], saved);
        return saved;
    };
    return {layout, take, last};
}

Tape Transformer::recall(const Batch& batch, const Tensor& cache, const Recording& recording,
                         const std::vector<int64_t>& rows) const {
    const BatchLayout layout = layOut(batch);
    const Tensor where = toTensor(rows, placement_.device);
    for (int64_t index = 0; index < config_.layers; ++index) {
        layers_[index].refill(cache[index], layout, recording.stage(index), where);
    }
    const auto take = [&recording, where](int64_t stage) { return recording.gather(stage, where); };
    return {layout, take, take(config_.layers).input};
}

void Transformer::backward(const Tape& tape, const Tensor& dHidden, const Tensor& cache, const Tensor& dCache,
                           const std::stop_token& stop) const {
    Tensor d = finalNorm_.backward(dHidden, tape.last);
    for (int64_t index = config_.layers - 1; index >= 0; --index) {
        throwIfStopped(stop);
        d = layers_[index].backward(d, tape.layout, cache[index], dCache[index], tape.take(index));
    }
    if (embedding_.trainable())
        embedding_.grad.index_add_(0, tape.layout.tokens, atLeastFp32(d), config_.embeddingScale);
    if (positions_.trainable()) positions_.grad.index_add_(0, tape.layout.positions, atLeastFp32(d));
}

}  // namespace cohort
