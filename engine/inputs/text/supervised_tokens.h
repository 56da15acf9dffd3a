#pragma once

#include "inputs/text/prompter.h"

namespace cohort {

struct SupervisedSequence {
    Tokens prompt;
    Tokens rest;                ///< It starts and ends with a trained token.
    std::vector<uint8_t> mask;  ///< (rest): 1 for the assistant's tokens.
};

/// Tokenizes an example so that each of the assistant's turns follows exactly what the model would see before it. That
/// takes one sequence, or several if the chat template rewrites earlier turns.
///
/// `completion` is text or a list of messages, and only its turns are trained. If it is null, `prompt` is a whole chat,
/// and every turn of the assistant is. Throws bad input at `where` if there is nothing to train on.
std::vector<SupervisedSequence> tokenizeExample(const Prompter& prompter, const Json& prompt, const Json& completion,
                                                const std::string& where, const Json& tools = {});

}  // namespace cohort
