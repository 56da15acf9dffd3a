#pragma once

#include <span>
#include <vector>

#include "base/tokens.h"
#include "kernels/attention.h"

namespace cohort {

/// Pieces of many sequences, packed end to end without padding.
struct Batch {
    std::vector<int64_t> tokens;
    std::vector<int64_t> positions;
    std::vector<int64_t> slots;
    std::vector<Span> spans;

    int64_t rows() const { return std::ssize(tokens); }

    /// Adds tokens that follow `shared` and `past`. Their keys go into the slots after `past`.
    void add(std::span<const TokenId> added, Slots shared, Slots past) {
        const int64_t count = std::ssize(added);
        if (count == 0) return;
        spans.push_back({rows(), count, shared, past});
        tokens.insert(tokens.end(), added.begin(), added.end());
        for (int64_t i = 0; i < count; ++i) {
            positions.push_back(shared.count + past.count + i);
            slots.push_back(past.end() + i);
        }
    }

    /// Adds a whole prompt whose keys start at `firstSlot`, and returns their slots.
    Slots addPrompt(const Tokens& prompt, int64_t firstSlot) {
        add(prompt, {}, {firstSlot, 0});
        return {firstSlot, std::ssize(prompt)};
    }
};

/// One token of each of many sequences. All but the spans is on the model's device, where a graph reads it on each
/// replay.
struct LiveBatch {
    Tensor tokens;
    Tensor positions;
    Tensor slots;
    Tensor sights;
    Tensor recordedRows;
    std::vector<Span> spans;
};

}  // namespace cohort
