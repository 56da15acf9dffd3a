#include "model/recording.h"

#include <array>

namespace cohort {
namespace {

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

}  // namespace

void Recording::begin(int64_t count) {
    first_ = rows_;
    rows_ += count;
    if (!whole()) stages_.clear();
}

void Recording::keep(size_t stage, const LayerTape& tape) {
    if (!whole()) return;
    if (stage == stages_.size()) stages_.emplace_back();
    for (const auto field : kTapeFields) {
        const Tensor& rows = tape.*field;
        if (!rows.defined()) continue;
        Tensor& all = stages_[stage].*field;
        if (!all.defined()) all = rows.new_empty({capacity_, rows.size(1)});
        all.narrow(0, first_, rows.size(0)).copy_(rows);
    }
}

LayerTape Recording::gather(size_t stage, const Tensor& rows) const {
    LayerTape tape;
    for (const auto field : kTapeFields) {
        if (const Tensor& all = stages_.at(stage).*field; all.defined()) tape.*field = all.index_select(0, rows);
    }
    return tape;
}

}  // namespace cohort
