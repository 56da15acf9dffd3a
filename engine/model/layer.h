#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "kernels/attention.h"
#include "kernels/rope.h"
#include "model/linear.h"
#include "model/norm.h"

namespace cohort {

/// What every layer needs to know of a batch.
struct BatchLayout {
    struct Kind {
        Attention attention;
        std::optional<Angles> angles;
    };
    std::vector<Kind> kinds;  ///< One for each of the model's layerKinds.
    Tensor tokens;
    Tensor positions;
    Tensor slots;  ///< Where each row's key and value go in the cache.
};

/// What a layer's backward pass needs of its forward pass. Norms and the activation are cheaper to compute again.
struct LayerTape {
    Tensor input;
    Tensor qkv;
    Tensor attended;
    Tensor middle;
    Tensor expanded;
    Tensor qkvLowRank;
    Tensor attentionOutLowRank;
    Tensor mlpInLowRank;
    Tensor mlpOutLowRank;
    // What goes into the norms that only some families have.
    Tensor rawQueries;
    Tensor rawKeys;
    Tensor attentionResult;
    Tensor mlpResult;

    LayerTape to(at::ScalarType type) const;
};

constexpr std::array kTapeFields{&LayerTape::input,
                                 &LayerTape::qkv,
                                 &LayerTape::attended,
                                 &LayerTape::middle,
                                 &LayerTape::expanded,
                                 &LayerTape::qkvLowRank,
                                 &LayerTape::attentionOutLowRank,
                                 &LayerTape::mlpInLowRank,
                                 &LayerTape::mlpOutLowRank,
                                 &LayerTape::rawQueries,
                                 &LayerTape::rawKeys,
                                 &LayerTape::attentionResult,
                                 &LayerTape::mlpResult};
static_assert(sizeof(LayerTape) == kTapeFields.size() * sizeof(Tensor), "a field of LayerTape is not recorded");

/// A pre-norm transformer block: attention, then the MLP, each added to its input.
class Layer {
public:
    Layer(const ModelLoader& loader, int64_t index);

    Tensor forward(const Tensor& x, const BatchLayout& batch, const Tensor& cache, LayerTape& tape) const;

    /// Stores the keys and values of some rows of a recorded tape.
    void refill(const Tensor& cache, const BatchLayout& batch, const LayerTape& recorded, const Tensor& rows) const;

    /// `dCache` holds what later tokens want of this batch's keys and values, and gains what this batch wants of
    /// earlier ones. The batch's own slots are left zeroed.
    Tensor backward(const Tensor& dy, const BatchLayout& batch, const Tensor& cache, const Tensor& dCache,
                    const LayerTape& tape) const;

    void listWeights(std::vector<Weight>& list) const;
    void freezeAdapters();

private:
    Layer(const ModelLoader& loader, const ModelConfig& config, const std::string& prefix, int64_t kind);

    Tensor queries(const Tensor& qkv) const { return qkv.narrow(1, 0, shape_.queryWidth()); }
    Tensor keys(const Tensor& qkv) const { return qkv.narrow(1, shape_.queryWidth(), shape_.keyWidth()); }
    Tensor keysAndValues(const Tensor& qkv) const { return qkv.narrow(1, shape_.queryWidth(), 2 * shape_.keyWidth()); }
    void rotateQueriesAndKeys(const Tensor& qkv, const BatchLayout& batch, Turn turn) const;

    AttentionShape shape_;
    Activation activation_;
    int64_t kind_;
    Norm attentionNorm_;
    Linear qkv_;
    std::optional<Norm> queryNorm_;
    std::optional<Norm> keyNorm_;
    Linear attentionOut_;
    std::optional<Norm> afterAttentionNorm_;
    Norm mlpNorm_;
    Linear mlpIn_;
    Linear mlpOut_;
    std::optional<Norm> afterMlpNorm_;
};

}  // namespace cohort
