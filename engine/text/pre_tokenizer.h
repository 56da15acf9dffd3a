#pragma once

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <string>
#include <vector>

#include "text/fragment.h"

namespace cohort {

/// Cuts text into the words that BPE sees, spelled as the vocabulary spells them: tokenizer.json's `pre_tokenizer`.
class PreTokenizer {
public:
    using Words = std::vector<Fragment>;

    /// Appends the pieces of one word.
    using Step = std::function<void(const Fragment& word, Words& out)>;

    PreTokenizer(const nlohmann::json& section, const std::string& where);

    Words split(Fragment text) const;

private:
    std::vector<Step> steps_;
};

}  // namespace cohort
