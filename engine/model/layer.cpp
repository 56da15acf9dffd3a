#include "model/layer.h"

namespace cohort {

Norm::Norm(const ModelLoader& loader, const std::string& module)
    : kind_(loader.config.norm),
      epsilon_(loader.config.normEpsilon),
      weight_(loader.base.vector(module + ".weight", loader.config.width)),
      bias_(kind_ == NormKind::Layer ? loader.base.vector(module + ".bias", loader.config.width) : Weight{}) {}

Tensor Norm::forward(const Tensor& x) const {
    Tensor y = normalize(kind_, x, weight_.value, epsilon_);
    if (bias_.value.defined()) y.add_(bias_.value);
    return y;
}

Tensor Norm::backward(const Tensor& dy, const Tensor& x) const {
    if (weight_.trainable()) {
        const Tensor unit = normalize(kind_, x, weight_.value.new_ones(weight_.value.sizes()), epsilon_);
        weight_.grad.add_((atLeastFp32(dy) * unit).sum(0));
    }
    if (bias_.trainable()) bias_.grad.add_(atLeastFp32(dy).sum(0));
    return normalizeBackward(kind_, dy, x, weight_.value, epsilon_);
}

Layer::Layer(const ModelLoader& loader, int64_t index)
    : shape_(loader.config.attention),
      activation_(loader.config.activation),
      attentionNorm_(loader, loader.config.layerPrefix(index) + loader.config.names.attentionNorm),
      qkv_(loader, loader.config.layerPrefix(index), loader.config.qkv),
      attentionOut_(loader, loader.config.layerPrefix(index), loader.config.attentionOut),
      mlpNorm_(loader, loader.config.layerPrefix(index) + loader.config.names.mlpNorm),
      mlpIn_(loader, loader.config.layerPrefix(index), loader.config.mlpIn),
      mlpOut_(loader, loader.config.layerPrefix(index), loader.config.mlpOut) {}

Tensor Layer::forward(const Tensor& x, const BatchLayout& batch, const Tensor& cache, LayerTape& tape) const {
    tape.input = x;
    tape.qkv = qkv_.forward(attentionNorm_.forward(x), tape.qkvLowRank);
    rotateQueriesAndKeys(tape.qkv, batch, Turn::Forward);
    cache.index_copy_(0, batch.slots, keysAndValues(tape.qkv));
    tape.attended = batch.attention.forward(queries(tape.qkv), cache);
    tape.middle = attentionOut_.forward(tape.attended, tape.attentionOutLowRank).add_(x);

    tape.expanded = mlpIn_.forward(mlpNorm_.forward(tape.middle), tape.mlpInLowRank);
    return mlpOut_.forward(activate(activation_, tape.expanded), tape.mlpOutLowRank).add_(tape.middle);
}

void Layer::refill(const Tensor& cache, const BatchLayout& batch, const LayerTape& recorded, const Tensor& rows) const {
    cache.index_copy_(0, batch.slots, keysAndValues(recorded.qkv).index_select(0, rows));
}

Tensor Layer::backward(const Tensor& dy, const BatchLayout& batch, const Tensor& cache, const Tensor& dCache,
                       const LayerTape& tape) const {
    Tensor d = mlpOut_.backward(dy, activate(activation_, tape.expanded), tape.mlpOutLowRank);
    d = activateBackward(activation_, d, tape.expanded);
    d = mlpIn_.backward(d, mlpNorm_.forward(tape.middle), tape.mlpInLowRank);
    const Tensor dMiddle = mlpNorm_.backward(d, tape.middle).add_(dy);

    d = attentionOut_.backward(dMiddle, tape.attended, tape.attentionOutLowRank);
    const Tensor dQkv = tape.qkv.new_empty(tape.qkv.sizes());
    batch.attention.backward(d, queries(tape.qkv), cache, queries(dQkv), dCache);
    keysAndValues(dQkv).copy_(dCache.index_select(0, batch.slots));
    dCache.index_fill_(0, batch.slots, 0);
    rotateQueriesAndKeys(dQkv, batch, Turn::Back);
    d = qkv_.backward(dQkv, attentionNorm_.forward(tape.input), tape.qkvLowRank);
    return attentionNorm_.backward(d, tape.input).add_(dMiddle);
}

void Layer::rotateQueriesAndKeys(const Tensor& qkv, const BatchLayout& batch, Turn turn) const {
    if (batch.angles) rotate(qkv.narrow(1, 0, shape_.queryWidth() + shape_.keyWidth()), *batch.angles, turn);
}

void Layer::listWeights(std::vector<Weight>& list) const {
    for (const Norm* norm : {&attentionNorm_, &mlpNorm_}) norm->listWeights(list);
    for (const Linear* linear : {&qkv_, &attentionOut_, &mlpIn_, &mlpOut_}) linear->listWeights(list);
}

void Layer::freezeAdapters() {
    for (Linear* linear : {&qkv_, &attentionOut_, &mlpIn_, &mlpOut_}) linear->freezeAdapters();
}

}  // namespace cohort
