#pragma once

#include <vector>

#include "base/tensors.h"
#include "base/tokens.h"

namespace cohort {

/// How a token is drawn. Bans come first, then top-k, top-p and min-p, in Transformers' order. Ties are kept.
struct DrawRule {
    double temperature = 1;
    int64_t topK = 0;
    double topP = 1;
    double minP = 0;
    int64_t vocabulary = 0;  ///< Ids from here on are banned: the output layer may be wider than the tokenizer.
    Tokens banned;
};

/// The log-probability and entropy are those at the temperature, before any ban or filter.
struct Draw {
    TokenId token = 0;
    float logprob = 0;
    float entropy = 0;
};

/// One token for each row of logits: the first whose running share, in id order, passes that row's number in [0, 1).
std::vector<Draw> drawTokens(const Tensor& logits, const DrawRule& rule, const std::vector<double>& uniforms);

namespace reference {
std::vector<Draw> drawTokens(const Tensor& logits, const DrawRule& rule, const std::vector<double>& uniforms);
}

namespace cpu {
std::vector<Draw> drawTokens(const Tensor& logits, const DrawRule& rule, const std::vector<double>& uniforms);
}

}  // namespace cohort
