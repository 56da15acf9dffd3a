#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "model/batch.h"
#include "model/layer.h"

namespace cohort {

/// What a backward pass needs of its forward pass.
struct Tape {
    bool checkpointed = false;  ///< Keep only each layer's input, and compute the rest again.
    std::optional<BatchLayout> layout;
    Tensor tokens;
    Tensor positions;
    std::vector<LayerTape> layers;
    Tensor last;
};

struct ModelSource {
    ModelConfig config;
    WeightSource base;
    LoraSettings lora;
    WeightSource adapter;  ///< Read only if lora.rank is above 0.
};

enum class Training { Off, On };

/// The one decoder-only transformer, for sampling and for training. Copies share their weights.
///
/// Its backward pass is written out, not recorded by autograd. That lets a prompt's keys collect gradient from any
/// number of later batches, so a prompt is computed once however its samples are cut.
class Transformer {
public:
    /// With Training::On the adapter is trainable, or every weight if there is no adapter.
    Transformer(const ModelSource& source, const Placement& placement, Training training);

    const ModelConfig& config() const { return config_; }
    const LoraSettings& lora() const { return lora_; }
    const Placement& placement() const { return placement_; }
    const Weight& head() const { return head_.value.defined() ? head_ : embedding_; }
    std::vector<Weight> weights() const;
    std::vector<Weight> trainableWeights() const;

    /// The model with its adapters as they are now, whatever training does next. It shares the base weights.
    Transformer withFrozenAdapters() const;

    /// [layers, slots, keys and values], not initialised.
    Tensor newCache(int64_t slots) const;
    int64_t cacheBytesPerToken() const;
    int64_t tapeBytesPerToken() const;

    /// Stores the batch's keys and values, and returns the rows that the head reads.
    Tensor forward(const Batch& batch, const Tensor& cache, Tape* tape = nullptr,
                   const std::stop_token& stop = {}) const;

    /// Adds to the weights' gradients. Later tokens go first: they leave in `dCache` what earlier ones need.
    void backward(Tape tape, const Tensor& dHidden, const Tensor& cache, const Tensor& dCache,
                  const std::stop_token& stop = {}) const;

private:
    explicit Transformer(const ModelLoader& loader);

    ModelConfig config_;
    LoraSettings lora_;
    Placement placement_;
    Weight embedding_;
    Weight positions_;
    Weight head_;
    Norm finalNorm_;
    std::vector<Layer> layers_;
};

}  // namespace cohort
