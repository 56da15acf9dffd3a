#include "core/train/prompt_group.h"

namespace cohort {

void fillWhereEmpty(std::span<Sample* const> samples, TokenField field, const std::vector<float>& values) {
    auto next = values.begin();
    for (Sample* sample : samples) {
        std::vector<float> own(sample->tokens.size());
        for (size_t i = 0; i < own.size(); ++i) {
            if (sample->isSampled(i)) own[i] = *next++;
        }
        if ((sample->*field).empty()) sample->*field = std::move(own);
    }
}

std::vector<Sample*> samplesOf(std::span<const PromptGroup> promptGroups) {
    std::vector<Sample*> samples;
    for (const PromptGroup& promptGroup : promptGroups)
        samples.insert(samples.end(), promptGroup.samples.begin(), promptGroup.samples.end());
    return samples;
}

}  // namespace cohort
