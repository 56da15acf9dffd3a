#pragma once

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace cohort {

/// Cuts text into the words that BPE sees, spelled in the byte alphabet: tokenizer.json's `pre_tokenizer`.
class PreTokenizer {
public:
    using Words = std::vector<std::string>;

    /// Appends the pieces of one word.
    using Step = std::function<void(std::string_view word, Words& out)>;

    PreTokenizer(const nlohmann::json& section, const std::string& where);

    Words split(std::string_view text) const;

private:
    std::vector<Step> steps_;
};

}  // namespace cohort
