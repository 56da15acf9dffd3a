#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "core/model/transformer.h"

namespace cohort {

/// Returns a frozen copy of the initial model, which under LoRA shares the policy's base weights. Call it before the
/// policy is trained or a checkpoint is loaded.
Transformer referenceModel(const Transformer& policy, const ModelSource& source);

/// The model that KL is measured against, if there is one. It is the policy at the end of any warm start, and in
/// full training it can be synchronized with the policy later too.
class Reference {
public:
    Reference(std::optional<Transformer> model, bool willSync);

    const std::optional<Transformer>& model() const { return model_; }

    /// Interpolates the weights by this fraction of the way to the policy's.
    void moveTowards(const Transformer& policy, double fraction);

    /// Takes the policy's present weights.
    void become(const Transformer& policy);

    /// A checkpoint holds the reference only once it has moved.
    void save(const std::filesystem::path& folder) const;

    /// Returns whether the checkpoint has it. Under LoRA it overwrites the policy's adapters, so load those afterwards.
    bool load(const std::filesystem::path& folder, const Transformer& policy);

private:
    std::optional<Transformer> model_;
    std::vector<ShardTensor> adapters_;  ///< Under LoRA, the policy's masters when the reference took them.
    bool moved_ = false;
};

}  // namespace cohort
