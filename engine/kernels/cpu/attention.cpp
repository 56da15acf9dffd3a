// Attention one query at a time, straight from the cache. Sampling and training run the same loop, so they round alike.
#include "kernels/attention.h"

#include <algorithm>
#include <limits>

#include "kernels/cpu/rows.h"

namespace cohort::cpu {
namespace {

/// What one query sees of one head's keys, or of its values: two runs of cache rows.
class Seen {
public:
    Seen(const Matrix& cache, int64_t column, const AttentionShape& shape, const Span& span, int64_t query) {
        const auto lastOf = [&](Slots slots, int64_t most) {
            const int64_t count = std::min(slots.count, most);
            return Rows{cache[slots.end() - count] + column, count, shape.headSize, cache.stride()};
        };
        const int64_t window = shape.window > 0 ? shape.window : std::numeric_limits<int64_t>::max();
        own_ = lastOf({span.past.first, span.past.count + query + 1}, window);
        shared_ = lastOf(span.shared, window - own_.count);
    }

    int64_t count() const { return shared_.count + own_.count; }

    void dot(const float* x, std::vector<float>& out) const {
        out.resize(count());
        routines().dotRows(x, shared_, out.data());
        routines().dotRows(x, own_, out.data() + shared_.count);
    }

    void sum(const std::vector<float>& weights, float* out) const {
        std::fill_n(out, own_.width, 0.0F);
        routines().sumRows(weights.data(), shared_, out);
        routines().sumRows(weights.data() + shared_.count, own_, out);
    }

    void add(const std::vector<float>& weights, const float* x) const {
        routines().addToRows(weights.data(), x, shared_);
        routines().addToRows(weights.data() + shared_.count, x, own_);
    }

private:
    Rows shared_{};
    Rows own_{};
};

/// `scores` come before the shape's scale. They may be the same vector as `weights`.
void attentionWeights(const Seen& keys, const float* query, const AttentionShape& shape, std::vector<float>& scores,
                      std::vector<float>& weights) {
    keys.dot(query, scores);
    if (shape.cap > 0) routines().softCap(scores.data(), static_cast<float>(shape.cap / shape.scale), keys.count());
    weights.resize(scores.size());
    const SoftmaxSums sums =
        routines().exponentiate(scores.data(), static_cast<float>(shape.scale), weights.data(), keys.count());
    routines().scale(weights.data(), static_cast<float>(1 / sums.sum), keys.count());
}

/// Calls `body(task)` for each task. They are dealt out in turn, since neighbours cost about the same.
template <typename Body>
void dealOut(int64_t tasks, const Body& body) {
    const int64_t threads = std::min<int64_t>(tasks, at::get_num_threads());
    at::parallel_for(0, threads, 1, [&](int64_t begin, int64_t end) {
        for (int64_t thread = begin; thread < end; ++thread) {
            for (int64_t task = thread; task < tasks; task += threads) body(task);
        }
    });
}

}  // namespace

Tensor attend(const AttentionShape& shape, const std::vector<Span>& spans, const Tensor& queries, const Tensor& cache) {
    Tensor result = queries.new_empty(queries.sizes());
    const Matrix in(queries);
    const Matrix stored(cache);
    const Matrix out(result);
    const int64_t size = shape.headSize;
    const int64_t sharing = shape.heads / shape.kvHeads;
    std::vector<const Span*> spanOfRow;
    for (const Span& span : spans) spanOfRow.insert(spanOfRow.end(), span.count, &span);

    dealOut(shape.kvHeads * in.rows(), [&](int64_t task) {
        thread_local std::vector<float> weights;
        const int64_t kvHead = task / in.rows();
        const int64_t row = task % in.rows();
        const Span& span = *spanOfRow[row];
        const Seen keys(stored, kvHead * size, shape, span, row - span.row);
        const Seen values(stored, shape.keyWidth() + kvHead * size, shape, span, row - span.row);
        for (int64_t head = kvHead * sharing; head < (kvHead + 1) * sharing; ++head) {
            attentionWeights(keys, in[row] + head * size, shape, weights, weights);
            values.sum(weights, out[row] + head * size);
        }
    });
    return result;
}

void attendBackward(const AttentionShape& shape, const std::vector<Span>& spans, const Tensor& dOut,
                    const Tensor& queries, const Tensor& cache, const Tensor& dQueries, const Tensor& dCache) {
    const Matrix upstream(dOut);
    const Matrix in(queries);
    const Matrix stored(cache);
    const Matrix dIn(dQueries);
    const Matrix dStored(dCache);
    const int64_t size = shape.headSize;
    const int64_t sharing = shape.heads / shape.kvHeads;

    const auto backwardOne = [&](const Span& span, int64_t query, int64_t head) {
        thread_local std::vector<float> weights;
        thread_local std::vector<float> scores;
        thread_local std::vector<float> dScores;
        const int64_t keyColumn = head / sharing * size;
        const int64_t valueColumn = shape.keyWidth() + keyColumn;
        const Seen keys(stored, keyColumn, shape, span, query);
        const float* q = in[span.row + query] + head * size;
        const float* dy = upstream[span.row + query] + head * size;
        attentionWeights(keys, q, shape, scores, weights);
        Seen(stored, valueColumn, shape, span, query).dot(dy, dScores);
        float mean = 0;
        routines().dotRows(weights.data(), {dScores.data(), 1, keys.count(), 0}, &mean);
        const auto scale = static_cast<float>(shape.scale);
        for (size_t i = 0; i < dScores.size(); ++i) dScores[i] = weights[i] * (dScores[i] - mean) * scale;
        if (shape.cap > 0) {
            const auto toUnit = static_cast<float>(shape.scale / shape.cap);
            for (size_t i = 0; i < dScores.size(); ++i) dScores[i] *= 1 - (scores[i] * toUnit) * (scores[i] * toUnit);
        }
        keys.sum(dScores, dIn[span.row + query] + head * size);
        Seen(dStored, keyColumn, shape, span, query).add(dScores, q);
        Seen(dStored, valueColumn, shape, span, query).add(weights, dy);
    };

    // Spans that share a prompt add to the same keys, so one thread takes them all, in order.
    std::vector<size_t> starts;
    for (size_t i = 0; i < spans.size(); ++i) {
        if (i == 0 || spans[i].shared.count == 0 || spans[i].shared != spans[i - 1].shared) starts.push_back(i);
    }
    const int64_t families = std::ssize(starts);
    starts.push_back(spans.size());

    dealOut(families * shape.kvHeads, [&](int64_t task) {
        const int64_t family = task / shape.kvHeads;
        const int64_t firstHead = task % shape.kvHeads * sharing;
        for (size_t i = starts[family]; i < starts[family + 1]; ++i) {
            for (int64_t query = 0; query < spans[i].count; ++query) {
                for (int64_t head = firstHead; head < firstHead + sharing; ++head) backwardOne(spans[i], query, head);
            }
        }
    });
}

}  // namespace cohort::cpu
