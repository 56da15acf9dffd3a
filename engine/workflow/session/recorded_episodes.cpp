#include "workflow/session/recorded_episodes.h"

#include "core/base/error.h"

namespace cohort {
namespace {

[[noreturn]] void differs(const char* what) {
    throw Error(Error::Kind::Differs, "", concat("the ", what, " differ from those in its rollout file"), "");
}

}  // namespace

RecordedEpisodes::RecordedEpisodes(std::span<Group> groups, std::span<const Group> recorded, int64_t capacity)
    : recorded_(recorded), capacity_(capacity) {
    for (size_t i = 0; i < groups.size(); ++i) {
        if (i == recorded.size() || recorded[i].row != groups[i].row || recorded[i].promptTokens.empty())
            differs("prompts");
        groups[i].promptTokens = recorded[i].promptTokens;
        groups[i].prompt = recorded[i].prompt;
        groups[i].tools = recorded[i].tools;
    }
}

void RecordedEpisodes::submit(size_t group, size_t index, const Sample& sample) {
    if (index >= recorded_[group].samples.size()) differs("samples");
    const Sample& then = recorded_[group].samples[index];
    const size_t first = sample.tokens.size();
    if (!then.episode || first > then.tokens.size() ||
        !std::ranges::equal(sample.tokens, std::span(then.tokens).first(first)))
        differs("tokens");
    Response& response = responses_[{group, index}];
    if (first == then.tokens.size()) {
        response.log = then.episode;
        return;
    }
    for (size_t i = first; i < then.tokens.size() && !then.isSampled(i); ++i)
        response.appended.push_back(then.tokens[i]);
    if (response.appended.empty() || first + response.appended.size() == then.tokens.size()) differs("turns");
}

}  // namespace cohort
