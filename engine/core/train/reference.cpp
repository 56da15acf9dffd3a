#include "core/train/reference.h"

namespace cohort {
namespace {

constexpr const char* kReferenceFile = "reference.safetensors";

}  // namespace

Transformer referenceModel(const Transformer& policy, const ModelSource& source) {
    return source.lora.rank > 0 ? policy.withFrozenAdapters() : Transformer(source, policy.placement(), Training::Off);
}

Reference::Reference(std::optional<Transformer> model, bool willSync) : model_(std::move(model)) {
    // In bf16, rounding would lose a small move.
    if (willSync) model_.value().store().addMasters();
}

void Reference::moveTowards(const Transformer& policy, double fraction) {
    WeightStore& store = model_->store();
    const std::vector<ParamShard>& targets = policy.store().shards();
    for (size_t i = 0; i < targets.size(); ++i) store.shards().at(i).master.lerp_(targets[i].master, fraction);
    store.syncFromMasters();
    moved_ = true;
}

void Reference::become(const Transformer& policy) {
    if (!model_) return;
    if (policy.lora().rank == 0) {
        model_->store().addMasters();
        return moveTowards(policy, 1);
    }
    model_ = policy.withFrozenAdapters();
    adapters_ = mastersOf(policy.store().shards());
    for (ShardTensor& adapter : adapters_) adapter.values = adapter.values.clone();
    moved_ = true;
}

void Reference::save(const std::filesystem::path& folder) const {
    if (!moved_) return;
    const WeightStore& store = model_->store();
    saveShards(store.processGroup(), folder / kReferenceFile,
               adapters_.empty() ? mastersOf(store.shards()) : adapters_);
}

bool Reference::load(const std::filesystem::path& folder, const Transformer& policy) {
    if (!model_) return false;
    WeightStore& store = model_->store();  // Under LoRA, it is the policy's.
    const ProcessGroup& processGroup = store.processGroup();
    if (processGroup.broadcastObject(processGroup.isRankZero() && std::filesystem::exists(folder / kReferenceFile)) ==
        false)
        return false;
    const bool isAdapted = policy.lora().rank > 0;
    if (!isAdapted) store.addMasters();
    loadShards(processGroup, processGroup.isRankZero() ? fileWeights(folder / kReferenceFile) : WeightSource(),
               mastersOf(store.shards()));
    store.syncFromMasters();
    if (isAdapted) become(policy);
    moved_ = true;
    return true;
}

}  // namespace cohort
