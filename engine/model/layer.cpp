#include "model/layer.h"

#include "kernels/graph.h"
#include "kernels/moves.h"

namespace cohort {
namespace {

std::optional<Norm> normIfNamed(const ModelLoader& loader, const std::string& prefix, const std::string& name,
                                int64_t size) {
    return name.empty() ? std::nullopt : std::optional(Norm(loader, prefix + name, size));
}

/// x through a norm that may be missing. If it is not, `kept` receives x.
Tensor through(const std::optional<Norm>& norm, const Tensor& x, Tensor& kept) {
    return norm ? norm->forward(kept = x) : x;
}

Tensor backThrough(const std::optional<Norm>& norm, const Tensor& dy, const Tensor& kept) {
    return norm ? norm->backward(dy, kept) : dy;
}

/// Normalises each head in place, and returns them as they were.
Tensor normalizeHeads(const Norm& norm, const Tensor& heads, int64_t size) {
    Tensor before = newRows(heads, heads.size(0), heads.size(1));
    copyRows(before, heads);
    copyRows(heads, norm.forward(before.view({-1, size})).view(heads.sizes()));
    return before;
}

void normalizeHeadsBackward(const Norm& norm, const Tensor& dHeads, const Tensor& before, int64_t size) {
    dHeads.copy_(norm.backward(dHeads.reshape({-1, size}), before.view({-1, size})).view(dHeads.sizes()));
}

}  // namespace

LayerTape LayerTape::to(at::ScalarType type) const {
    LayerTape converted;
    for (const auto field : kTapeFields) {
        if ((this->*field).defined()) converted.*field = (this->*field).to(type);
    }
    return converted;
}

Layer::Layer(const ModelLoader& loader, int64_t index)
    : Layer(loader, loader.config, loader.config.layerPrefix(index), loader.config.kindOfLayer.at(index)) {}

Layer::Layer(const ModelLoader& loader, const ModelConfig& config, const std::string& prefix, int64_t kind)
    : shape_(config.attention),
      activation_(config.activation),
      kind_(kind),
      attentionNorm_(loader, prefix + config.names.attentionNorm, config.width),
      qkv_(loader, prefix, config.qkv),
      queryNorm_(normIfNamed(loader, prefix, config.names.queryNorm, shape_.headSize)),
      keyNorm_(normIfNamed(loader, prefix, config.names.keyNorm, shape_.headSize)),
      attentionOut_(loader, prefix, config.attentionOut),
      afterAttentionNorm_(normIfNamed(loader, prefix, config.names.afterAttentionNorm, config.width)),
      mlpNorm_(loader, prefix + config.names.mlpNorm, config.width),
      mlpIn_(loader, prefix, config.mlpIn),
      mlpOut_(loader, prefix, config.mlpOut),
      afterMlpNorm_(normIfNamed(loader, prefix, config.names.afterMlpNorm, config.width)) {}

Tensor Layer::forward(const Tensor& x, const BatchLayout& batch, const Tensor& cache, LayerTape& tape) const {
    tape.input = x;
    tape.qkv = qkv_.forward(attentionNorm_.forward(x), tape.qkvLowRank);
    if (queryNorm_) tape.rawQueries = normalizeHeads(*queryNorm_, queries(tape.qkv), shape_.headSize);
    if (keyNorm_) tape.rawKeys = normalizeHeads(*keyNorm_, keys(tape.qkv), shape_.headSize);
    rotateQueriesAndKeys(tape.qkv, batch, Turn::Forward);
    scatterRows(cache, batch.slots, keysAndValues(tape.qkv));
    tape.attended = batch.kinds[kind_].attention.forward(queries(tape.qkv), cache);
    Tensor added = attentionOut_.forward(tape.attended, tape.attentionOutLowRank);
    tape.middle = addRows(through(afterAttentionNorm_, added, tape.attentionResult), x);

    tape.expanded = mlpIn_.forward(mlpNorm_.forward(tape.middle), tape.mlpInLowRank);
    added = mlpOut_.forward(activate(activation_, tape.expanded), tape.mlpOutLowRank);
    return addRows(through(afterMlpNorm_, added, tape.mlpResult), tape.middle);
}

void Layer::refill(const Tensor& cache, const BatchLayout& batch, const LayerTape& recorded, const Tensor& rows) const {
    scatterRows(cache, batch.slots, gatherRows(keysAndValues(recorded.qkv), rows, cache.scalar_type()));
}

Tensor Layer::backward(const Tensor& dy, const BatchLayout& batch, const Tensor& cache, const Tensor& dCache,
                       const LayerTape& tape) const {
    Tensor d = backThrough(afterMlpNorm_, dy, tape.mlpResult);
    d = mlpOut_.backward(d, activate(activation_, tape.expanded), tape.mlpOutLowRank);
    d = activateBackward(activation_, d, tape.expanded);
    d = mlpIn_.backward(d, mlpNorm_.forward(tape.middle), tape.mlpInLowRank);
    const Tensor dMiddle = mlpNorm_.backward(d, tape.middle).add_(dy);

    d = backThrough(afterAttentionNorm_, dMiddle, tape.attentionResult);
    d = attentionOut_.backward(d, tape.attended, tape.attentionOutLowRank);
    const Tensor dQkv = tape.qkv.new_empty(tape.qkv.sizes());
    batch.kinds[kind_].attention.backward(d, queries(tape.qkv), cache, queries(dQkv), dCache);
    keysAndValues(dQkv).copy_(dCache.index_select(0, batch.slots));
    dCache.index_fill_(0, batch.slots, 0);
    rotateQueriesAndKeys(dQkv, batch, Turn::Back);
    if (queryNorm_) normalizeHeadsBackward(*queryNorm_, queries(dQkv), tape.rawQueries, shape_.headSize);
    if (keyNorm_) normalizeHeadsBackward(*keyNorm_, keys(dQkv), tape.rawKeys, shape_.headSize);
    d = qkv_.backward(dQkv, attentionNorm_.forward(tape.input), tape.qkvLowRank);
    return attentionNorm_.backward(d, tape.input).add_(dMiddle);
}

void Layer::rotateQueriesAndKeys(const Tensor& qkv, const BatchLayout& batch, Turn turn) const {
    const std::optional<Angles>& angles = batch.kinds[kind_].angles;
    if (angles) rotate(qkv.narrow(1, 0, shape_.queryWidth() + shape_.keyWidth()), shape_.headSize, *angles, turn);
}

void Layer::listWeights(std::vector<Weight>& list) const {
    for (const Norm* norm : {&attentionNorm_, &mlpNorm_}) norm->listWeights(list);
    for (const auto* norm : {&queryNorm_, &keyNorm_, &afterAttentionNorm_, &afterMlpNorm_}) {
        if (*norm) (*norm)->listWeights(list);
    }
    for (const Linear* linear : {&qkv_, &attentionOut_, &mlpIn_, &mlpOut_}) linear->listWeights(list);
}

void Layer::freezeAdapters() {
    for (Linear* linear : {&qkv_, &attentionOut_, &mlpIn_, &mlpOut_}) linear->freezeAdapters();
}

}  // namespace cohort
