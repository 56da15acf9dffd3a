#include "core/rollout/scheduler.h"

#include <algorithm>

namespace cohort {

Scheduler::Scheduler(KvCache& cache, std::span<Group> groups, const RolloutSettings& settings, int64_t maxSamples)
    : cache_(cache), groups_(groups), settings_(settings), maxSamples_(maxSamples), prompts_(groups.size()) {
    for (size_t group = 0; group < groups.size(); ++group) {
        for (size_t index = 0; index < groups[group].samples.size(); ++index)
            waiting_.push_back({group, index, &groups[group].samples[index]});
    }
}

/// All decoded tokens divided by the finished samples. Counting unfinished samples' tokens too corrects for the
/// shortest samples finishing first.
int64_t Scheduler::expectedLength() const {
    const int64_t mean = decodedTokens_ / std::max<int64_t>(finishedSamples_, 1);
    return std::clamp<int64_t>(mean, initialLength(settings_), settings_.maxTokens);
}

std::vector<size_t> Scheduler::admit() {
    std::vector<size_t> newPrompts;
    if (waiting_.empty() || std::ssize(running_) == maxSamples_) return newPrompts;
    const auto lengthToReserve = [&](const Request& request) {
        return std::clamp<int64_t>(std::ssize(request.sample->tokens) + kHeadroom, expectedLength(),
                                   settings_.maxTokens);
    };
    std::vector<int64_t> lengths;
    for (const Request& request : running_) lengths.push_back(lengthToReserve(request));
    for (size_t group = 0; group <= waiting_.front().group; ++group) {
        if (prompts_[group].sequence) lengths.push_back(std::ssize(groups_[group].promptTokens));
    }

    while (!waiting_.empty() && std::ssize(running_) < maxSamples_) {
        Request request = waiting_.front();
        Prompt& prompt = prompts_[request.group];
        const int64_t promptLength = std::ssize(groups_[request.group].promptTokens);
        if (!prompt.sequence) lengths.push_back(promptLength);
        lengths.push_back(lengthToReserve(request));
        if (!running_.empty() && !cache_.canHold(lengths)) break;

        if (!prompt.sequence) {
            prompt.sequence = cache_.allocate(promptLength, promptLength);
            newPrompts.push_back(request.group);
        }
        ++prompt.running;
        request.sequence = cache_.allocate(settings_.maxTokens, lengths.back(), prompt.sequence);
        running_.push_back(request);
        waiting_.pop_front();
    }
    return newPrompts;
}

void Scheduler::grow(const std::function<int64_t(const Request&)>& countOf) {
    growth_.clear();
    for (const Request& request : running_) growth_.push_back({request.sequence, countOf(request)});
    while (!cache_.grow(growth_)) {
        if (anyWaiting()) {
            const size_t group = waiting_.front().group;
            if (prompts_[group].sequence && prompts_[group].running == 0) {
                releasePrompt(group);
                continue;
            }
        }
        TORCH_CHECK(running_.size() > 1, "the KV cache cannot hold one prompt and one sample");
        release(running_.back());
        waiting_.push_front(running_.back());
        running_.pop_back();
        growth_.pop_back();
        ++preemptions_;
    }
    for (const GrowthRequest& request : growth_) decodedTokens_ += request.tokens;
}

void Scheduler::freeFinished() {
    std::erase_if(running_, [&](const Request& request) {
        const Sample& sample = *request.sample;
        if (request.rejoinsAt) return false;
        if (sample.finish != FinishReason::Stop && std::ssize(sample.tokens) < settings_.maxTokens) return false;
        release(request);
        const bool awaited = anyWaiting() && waiting_.front().group == request.group;
        if (prompts_[request.group].running == 0 && !awaited) releasePrompt(request.group);
        ++finishedSamples_;
        return true;
    });
}

void Scheduler::release(const Request& request) {
    cache_.release(request.sequence);
    --prompts_[request.group].running;
}

void Scheduler::releasePrompt(size_t group) {
    cache_.release(std::exchange(prompts_[group].sequence, {}).value());
}

}  // namespace cohort
