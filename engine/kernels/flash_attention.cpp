#include "kernels/flash_attention.h"

#include <ATen/ops/_flash_attention_backward.h>
#include <ATen/ops/_flash_attention_forward.h>
#include <ATen/ops/cat.h>

#include <limits>
#include <map>
#include <mutex>
#include <tuple>

#include "base/strings.h"

namespace cohort {
namespace {

/// The operators move 16 bytes at a time, and do not check that they can.
constexpr int64_t kFlashAlignment = 8;

bool seesWholePrompt(const Span& span, int64_t window) {
    return window == 0 || span.shared.count + span.past.count + span.count <= window;
}

/// Where a window slides over the prompt, a sample gets its own copy of the part that it sees.
Slots copiedPrompt(const Span& span, int64_t window) {
    if (seesWholePrompt(span, window)) return {};
    const int64_t count = std::clamp<int64_t>(window - 1 - span.past.count, 0, span.shared.count);
    return {span.shared.end() - count, count};
}

/// Only LibTorch knows whether it has code for this GPU, and it says so by throwing before it starts any.
std::string trialFailure(const AttentionShape& shape, const Tensor& like) {
    static std::mutex mutex;
    static std::map<std::tuple<std::string, at::ScalarType, int64_t>, std::string> known;
    const std::scoped_lock lock(mutex);
    const std::tuple key{like.device().str(), like.scalar_type(), shape.headSize};
    if (const auto found = known.find(key); found != known.end()) return found->second;
    std::string failure;
    try {
        const Tensor queries = like.new_zeros({2, shape.queryWidth()});
        const Tensor cache = like.new_zeros({2, 2 * shape.keyWidth()});
        FlashAttention(shape, {{.count = 2}}, like.device())
            .backward(queries, queries, cache, queries.clone(), cache.to(at::kFloat));
    } catch (const c10::OutOfMemoryError&) {
        throw;
    } catch (const c10::Error& error) {
        failure = concat("LibTorch says: ", firstLine(error.msg()));
    }
    return known[key] = failure;
}

}  // namespace

std::string FlashAttention::obstacle(const AttentionShape& shape, const std::vector<Span>& spans, const Tensor& like) {
    if (like.scalar_type() != at::kBFloat16 && like.scalar_type() != at::kHalf) return "it takes only bf16 and fp16";
    if (shape.cap > 0) return "it has no soft cap";
    // From 200 to 224 the backward pass needs more shared memory than some GPUs have.
    if (shape.headSize % kFlashAlignment != 0 || shape.headSize > 256 ||
        (shape.headSize > 192 && shape.headSize <= 224))
        return concat("it takes no heads of size ", shape.headSize);
    if (spans.size() > std::numeric_limits<uint16_t>::max()) return "it takes at most 65,535 sequences";
    int64_t copied = 0;
    for (const Span& span : spans) copied += copiedPrompt(span, shape.window).count;
    if (copied * shape.queryWidth() > Attention::kMostBlockValues)
        return "the window would need too many prompt copies";
    return trialFailure(shape, like);
}

FlashAttention::Sequences::Sequences(const std::vector<Runs>& sequences, at::Device device) {
    std::vector<int64_t> rows;
    std::vector<int32_t> ends{0};
    for (const Runs& runs : sequences) {
        for (const Slots& run : runs) {
            for (int64_t row = run.first; row < run.end(); ++row) rows.push_back(row);
        }
        longest = std::max(longest, std::ssize(rows) - ends.back());
        ends.push_back(static_cast<int32_t>(rows.size()));
    }
    range = {rows.at(0), std::ssize(rows)};
    const auto jumps = [](int64_t row, int64_t next) { return next != row + 1; };
    if (std::adjacent_find(rows.begin(), rows.end(), jumps) != rows.end()) indices = toTensor(rows, device);
    bounds = toTensor(ends, device);
}

Tensor FlashAttention::Sequences::takeFrom(const Tensor& all, int64_t dimension) const {
    return indices.defined() ? all.index_select(dimension, indices) : all.narrow(dimension, range.first, range.count);
}

void FlashAttention::Sequences::addTo(const Tensor& all, const Tensor& values) const {
    if (indices.defined()) {
        all.index_add_(0, indices, values.to(all.scalar_type()));
    } else {
        takeFrom(all).add_(values);
    }
}

void FlashAttention::Sequences::putInto(const Tensor& all, const Tensor& values, int64_t dimension) const {
    if (indices.defined()) {
        all.index_copy_(dimension, indices, values.to(all.scalar_type()));
    } else {
        takeFrom(all, dimension).copy_(values);
    }
}

FlashAttention::FlashAttention(const AttentionShape& shape, const std::vector<Span>& spans, at::Device device)
    : shape_(shape) {
    std::vector<Runs> rows;
    std::vector<Runs> ownKeys;
    std::vector<Runs> samples;
    std::vector<Runs> prompts;
    for (const Span& span : spans) {
        rows.push_back({{span.row, span.count}});
        ownKeys.push_back({copiedPrompt(span, shape.window), {span.past.first, span.past.count + span.count}});
        if (span.shared.count == 0 || !seesWholePrompt(span, shape.window)) continue;
        if (prompts.empty() || prompts.back().front() != span.shared) {
            prompts.push_back({span.shared});
            samples.emplace_back();
        }
        samples.back().push_back({span.row, span.count});
    }
    passes_.push_back({{rows, device}, {ownKeys, device}, std::nullopt, 0});
    if (shape.window > 0) passes_.back().before = shape.window - 1;
    if (!prompts.empty()) passes_.push_back({{samples, device}, {prompts, device}});
    // Told that no sequence has two queries, the forward operator returns its log-sum-exp in another order.
    for (Pass& pass : passes_) pass.queries.longest = std::max<int64_t>(pass.queries.longest, 2);
}

Tensor FlashAttention::asHeads(const Tensor& rows) const {
    const bool aligned =
        rows.stride(1) == 1 && rows.stride(0) % kFlashAlignment == 0 && rows.storage_offset() % kFlashAlignment == 0;
    return (aligned ? rows : rows.clone(at::MemoryFormat::Contiguous)).unflatten(1, {-1, shape_.headSize});
}

FlashAttention::Result FlashAttention::run(const Pass& pass, const Tensor& queries, const Tensor& cache) const {
    const auto keysAndValues = asHeads(pass.keys.takeFrom(cache)).chunk(2, 1);
    const auto [out, logSumExp, generator, unused, mask] = at::_flash_attention_forward(
        asHeads(pass.queries.takeFrom(queries)), keysAndValues[0], keysAndValues[1], pass.queries.bounds,
        pass.keys.bounds, pass.queries.longest, pass.keys.longest, /*dropout_p=*/0,
        /*is_causal=*/pass.after && !pass.before, /*return_debug_mask=*/false, shape_.scale, pass.before, pass.after);
    return {out, logSumExp, generator, unused};
}

FlashAttention::Result FlashAttention::attend(const Tensor& queries, const Tensor& cache) const {
    Result result = run(passes_.front(), queries, cache);
    if (passes_.size() == 1) return result;
    const Result ofPrompt = run(passes_.back(), queries, cache);
    const Sequences& samples = passes_.back().queries;
    const Tensor own = samples.takeFrom(result.logSumExp, 1);
    const Tensor promptShare = (ofPrompt.logSumExp - own).sigmoid_().t().unsqueeze(2);
    samples.putInto(result.out,
                    atLeastFp32(samples.takeFrom(result.out)).lerp_(atLeastFp32(ofPrompt.out), promptShare));
    samples.putInto(result.logSumExp, own.logaddexp(ofPrompt.logSumExp), 1);
    return result;
}

Tensor FlashAttention::forward(const Tensor& queries, const Tensor& cache) const {
    return attend(queries, cache).out.flatten(1);
}

void FlashAttention::backward(const Tensor& dOut, const Tensor& queries, const Tensor& cache, const Tensor& dQueries,
                              const Tensor& dCache) const {
    // Given the merged result, each pass finds the same weights as one pass over all keys would, so their gradients
    // add.
    const Result merged = attend(queries, cache);
    dQueries.zero_();
    for (const Pass& pass : passes_) {
        const Sequences& rows = pass.queries;
        const auto keysAndValues = asHeads(pass.keys.takeFrom(cache)).chunk(2, 1);
        const auto [dRows, dKeys, dValues] = at::_flash_attention_backward(
            asHeads(rows.takeFrom(dOut)), asHeads(rows.takeFrom(queries)), keysAndValues[0], keysAndValues[1],
            rows.takeFrom(merged.out), rows.takeFrom(merged.logSumExp, 1).contiguous(), rows.bounds, pass.keys.bounds,
            rows.longest, pass.keys.longest, /*dropout_p=*/0, /*is_causal=*/pass.after && !pass.before,
            merged.generator, merged.unused, shape_.scale, pass.before, pass.after);
        rows.addTo(dQueries, dRows.flatten(1));
        pass.keys.addTo(dCache, at::cat({dKeys, dValues}, 1).flatten(1));
    }
}

}  // namespace cohort
