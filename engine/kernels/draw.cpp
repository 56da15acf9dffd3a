#include "kernels/draw.h"

#include <ATen/ops/stack.h>

#include <limits>

#include "kernels/cpu/rows.h"

namespace cohort {

std::vector<Draw> reference::drawTokens(const Tensor& logits, const DrawRule& rule,
                                        const std::vector<double>& uniforms) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    const Tensor all = (atLeastFp32(logits) / rule.temperature).log_softmax(-1);
    const Tensor entropy = -(all.exp() * all).sum(-1, true);

    const Tensor allowed = all.narrow(1, 0, rule.vocabulary).clone();
    for (const TokenId token : rule.banned) allowed.select(1, token).fill_(-kInfinity);
    const Tensor weights = (allowed - allowed.amax(-1, true)).exp_();
    const auto dropBelow = [&](const Tensor& least) { weights.masked_fill_(weights < least, 0); };
    if (rule.topK > 0 && rule.topK < rule.vocabulary) dropBelow(std::get<0>(weights.topk(rule.topK)).amin(-1, true));
    if (rule.topP < 1) {
        const Tensor sorted = std::get<0>(weights.sort(-1, true));
        const Tensor running = sorted.cumsum(-1, at::kDouble);
        const Tensor last = (running < running.narrow(1, -1, 1) * rule.topP).sum(-1, true);
        dropBelow(sorted.gather(1, last));
    }
    if (rule.minP > 0) weights.masked_fill_(weights < rule.minP, 0);

    // A parallel running sum need not rise at every step, so the search insists on a token that has weight.
    const Tensor running = weights.cumsum(-1, at::kDouble).masked_fill_(weights == 0, 0);
    const Tensor goal = toTensor(uniforms, logits.device()).unsqueeze(1) * running.amax(-1, true);
    const Tensor tokens = (running > goal).to(at::kByte).argmax(-1, true);

    // One copy to the host for all three. Ids are exact in fp64.
    const auto table = toVector<double>(
        at::stack({tokens.to(at::kDouble), all.gather(1, tokens).to(at::kDouble), entropy.to(at::kDouble)}, 1));
    std::vector<Draw> draws;
    for (size_t i = 0; i < table.size(); i += 3) {
        draws.push_back(
            {static_cast<TokenId>(table[i]), static_cast<float>(table[i + 1]), static_cast<float>(table[i + 2])});
    }
    return draws;
}

std::vector<Draw> drawTokens(const Tensor& logits, const DrawRule& rule, const std::vector<double>& uniforms) {
    TORCH_CHECK(std::ssize(uniforms) == logits.size(0) && rule.vocabulary > 0 && rule.vocabulary <= logits.size(1),
                "cannot draw ", uniforms.size(), " of ", rule.vocabulary, " tokens from logits ", logits.sizes());
    return (cpu::handles(logits) ? cpu::drawTokens : reference::drawTokens)(logits, rule, uniforms);
}

}  // namespace cohort
