#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/attention.h"

namespace cohort {

/// Attention by LibTorch's variable-length flash operators, whose limits are in docs/libtorch-on-cuda.md. One call is
/// causal within each span. Another shows each prompt to all of its samples as if they were one sequence. The two
/// results are merged by the log-sum-exp of their scores.
class FlashAttention {
public:
    /// Why it cannot take this batch with queries like these. Empty if it can.
    static std::string obstacle(const AttentionShape& shape, const std::vector<Span>& spans, const Tensor& like);

    FlashAttention(const AttentionShape& shape, const std::vector<Span>& spans, at::Device device);

    Tensor forward(const Tensor& queries, const Tensor& cache) const;
    void backward(const Tensor& dOut, const Tensor& queries, const Tensor& cache, const Tensor& dQueries,
                  const Tensor& dCache) const;

private:
    /// The runs of rows that make up one sequence.
    using Runs = std::vector<Slots>;

    /// Rows of a tensor, laid end to end as sequences. They are not copied if they already lie so.
    struct Sequences {
        Sequences(const std::vector<Runs>& sequences, at::Device device);

        Tensor takeFrom(const Tensor& all, int64_t dimension = 0) const;
        void addTo(const Tensor& all, const Tensor& values) const;
        void putInto(const Tensor& all, const Tensor& values, int64_t dimension = 0) const;

        Slots range;     ///< Of the rows, unless there are indices.
        Tensor indices;  ///< Of the rows, if they are scattered.
        Tensor bounds;   ///< int32 [sequences + 1]
        int64_t longest = 0;
    };

    /// One call of an operator.
    struct Pass {
        Sequences queries;
        Sequences keys;
        std::optional<int64_t> before;  ///< How many keys a query sees before its own, if not all.
        std::optional<int64_t> after;
    };

    struct Result {
        Tensor out;        ///< [rows, heads, head size]
        Tensor logSumExp;  ///< fp32 [heads, rows]
        Tensor generator;  ///< For dropout. The backward operator asks for them even without it.
        Tensor unused;
    };

    Tensor asHeads(const Tensor& rows) const;
    Result run(const Pass& pass, const Tensor& queries, const Tensor& cache) const;
    Result attend(const Tensor& queries, const Tensor& cache) const;

    AttentionShape shape_;
    std::vector<Pass> passes_;  ///< The causal one, which has every row; then the prompts', if there are any.
};

}  // namespace cohort
