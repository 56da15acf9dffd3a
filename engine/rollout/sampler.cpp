#include "rollout/sampler.h"

#include <ATen/ops/cat.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "base/error.h"
#include "kernels/log_probs.h"
#include "rollout/decoder.h"
#include "rollout/slot_pool.h"

namespace cohort {

/// Draws every sample of some groups in one cache. Whenever a sample ends, those that wait take its place.
class Sampler::Queue {
public:
    Queue(const Sampler& sampler, std::span<Group> groups, const std::optional<RandomKey>& key, size_t firstGroup,
          const SamplingRoom& room, const std::stop_token& stop, RolloutRecording* recording)
        : sampler_(sampler),
          model_(sampler.model_),
          settings_(sampler.settings_),
          groups_(groups),
          key_(key),
          firstGroup_(firstGroup),
          room_(room),
          stop_(stop),
          recording_(recording),
          prompts_(groups.size()),
          decoder_(model_, decoderSettings(), activations(), stop),
          pool_(decoder_.cache().size(1) - 1) {}

    /// Starts what fits; or, if nothing does, adds up to `most` tokens to each sample. Returns whether any is left.
    bool advance(int64_t most) {
        if (!admit()) decode(std::min(most, decoder_.burst()));
        retire();
        return !active_.empty() || nextGroup_ < groups_.size();
    }

private:
    struct Prompt {
        Slots slots;
        size_t unfinished = 0;
        Tensor logits;  ///< While some of its samples wait.
    };

    /// What the host keeps beside a Sequence.
    struct Active {
        Sample* sample;
        size_t group;
        std::vector<int64_t>* recordedRows = nullptr;
        std::string bytes;
    };

    Recording* activations() const { return recording_ != nullptr ? &recording_->activations : nullptr; }
    Tensor onDevice(const std::vector<int64_t>& values) const { return toTensor(values, model_.placement().device); }

    Decoder::Settings decoderSettings() const {
        DrawRule rule = key_ ? DrawRule{settings_.temperature, settings_.topK, settings_.topP, settings_.minP}
                             : DrawRule{.topK = 1};
        rule.vocabulary = sampler_.vocabularySize();
        const Tokens& stops = sampler_.stopTokens_;
        if (!stops.empty() && settings_.minTokens > 0) rule.banned = onDevice({stops.begin(), stops.end()});

        int64_t longest = 0;
        int64_t all = 0;
        for (const Group& group : groups_) {
            longest = std::max(longest, std::ssize(group.promptTokens) + settings_.maxTokens);
            all += std::ssize(group.promptTokens) + std::ssize(group.samples) * settings_.maxTokens;
        }
        const int64_t usable = std::min({room_.cacheTokens, all, room_.samples * longest});
        return {rule, settings_.minTokens, std::max(usable, longest), longest};
    }

    /// A prompt comes in with its first sample, so the rest always have somewhere to go.
    bool admit() {
        const size_t before = active_.size();
        const size_t firstNew = nextGroup_ + (nextSample_ > 0 ? 1 : 0);
        while (nextGroup_ < groups_.size() && std::ssize(active_) < std::max<int64_t>(room_.samples, 1)) {
            Group& group = groups_[nextGroup_];
            const int64_t promptSlots = nextSample_ == 0 ? std::ssize(group.promptTokens) : 0;
            const std::optional<Slots> taken = pool_.take(promptSlots + settings_.maxTokens);
            if (!taken) break;
            if (nextSample_ == 0) prompts_[nextGroup_] = {{taken->first, promptSlots}, group.samples.size()};
            sequences_.push_back({prompts_[nextGroup_].slots, taken->first + promptSlots});
            if (key_) sequences_.back().key = key_->with(firstGroup_ + nextGroup_).with(nextSample_);
            activate(group.samples[nextSample_]);
            if (++nextSample_ < group.samples.size()) continue;
            nextSample_ = 0;
            ++nextGroup_;
        }
        if (active_.size() == before) return false;

        prefill(firstNew, active_.back().group + 1);
        std::vector<Tensor> logits;
        for (const Active& active : std::span(active_).subspan(before)) logits.push_back(prompts_[active.group].logits);
        for (size_t group = active_[before].group; group < nextGroup_; ++group) prompts_[group].logits.reset();
        const std::vector<Drawn> drawn = decoder_.first(at::cat(logits), std::span(sequences_).subspan(before));
        for (size_t i = 0; i < drawn.size(); ++i) append(before + i, drawn[i]);
        return true;
    }

    void activate(Sample& sample) {
        active_.push_back({&sample, nextGroup_});
        sample.tokens.reserve(settings_.maxTokens);
        sample.logprobs.reserve(settings_.maxTokens);
        sample.entropy.reserve(settings_.maxTokens);
        if (recording_ == nullptr) return;
        active_.back().recordedRows = &recording_->rowsOf[&sample.tokens];
        active_.back().recordedRows->reserve(settings_.maxTokens);
    }

    /// Computes these groups' prompts, and the logits that follow each.
    void prefill(size_t first, size_t end) {
        Batch batch;
        std::vector<int64_t> lastRows;
        for (size_t group = first; group < end; ++group) {
            const Tokens& prompt = groups_[group].promptTokens;
            if (recording_ != nullptr) {
                std::vector<int64_t>& rows = recording_->rowsOf[&prompt];
                rows.resize(prompt.size());
                std::iota(rows.begin(), rows.end(), recording_->activations.rows() + batch.rows());
            }
            batch.addPrompt(prompt, prompts_[group].slots.first);
            lastRows.push_back(batch.rows() - 1);
            if (batch.rows() < room_.prefillTokens && group + 1 < end) continue;

            const Tensor ends =
                model_.forward(batch, decoder_.cache(), activations(), stop_).index_select(0, onDevice(lastRows));
            for (const Tensor& row : outputLogits(ends, model_.head().value, model_.config().logitCap).split(1)) {
                prompts_[first++].logits = row;
            }
            batch = {};
            lastRows.clear();
        }
    }

    void decode(int64_t count) {
        const int64_t context = model_.config().contextLimit.value_or(INT64_MAX);
        for (const Sequence& sequence : sequences_) {
            // Only a token that is really wanted may fail for lack of context.
            const int64_t room = std::max<int64_t>(context - sequence.prompt.count - sequence.length + 1, 1);
            count = std::min({count, settings_.maxTokens - sequence.length, room});
        }
        const std::span<const Drawn> drawn = decoder_.next(sequences_, count);
        for (size_t i = 0; i < drawn.size(); ++i) {
            const size_t row = i % active_.size();
            if (active_[row].sample->finish == FinishReason::Stop) continue;
            if (active_[row].recordedRows != nullptr) active_[row].recordedRows->push_back(drawn[i].recordedRow);
            append(row, drawn[i]);
        }
    }

    void append(size_t row, const Drawn& drawn) {
        if (!std::isfinite(drawn.logprob)) {
            throw failure("sampling", "the model's output is not finite",
                          "lower optimizer.learning_rate, or check the model's weights");
        }
        sequences_[row].last = drawn.token;
        ++sequences_[row].length;
        Sample& sample = *active_[row].sample;
        sample.tokens.push_back(drawn.token);
        sample.logprobs.push_back(drawn.logprob);
        sample.entropy.push_back(drawn.entropy);
        const bool stopString = endsStopString(active_[row].bytes, drawn.token);
        if (std::ranges::binary_search(sampler_.stopTokens_, drawn.token) ||
            (stopString && std::ssize(sample.tokens) >= settings_.minTokens)) {
            sample.finish = FinishReason::Stop;
        }
    }

    /// A stop string may start in earlier tokens, but it must end in this one. `bytes` keeps what one may start with.
    bool endsStopString(std::string& bytes, TokenId token) const {
        if (settings_.stop.empty()) return false;
        const size_t before = bytes.size();
        bytes += sampler_.vocabulary_.tokenBytes[token];
        size_t longest = 0;
        bool found = false;
        for (const std::string& text : settings_.stop) {
            found |= bytes.find(text, before - std::min(before, text.size() - 1)) != std::string::npos;
            longest = std::max(longest, text.size());
        }
        bytes.erase(0, bytes.size() - std::min(bytes.size(), longest));
        return found;
    }

    void retire() {
        for (size_t row = active_.size(); row-- > 0;) {
            Sample& sample = *active_[row].sample;
            if (sample.finish != FinishReason::Stop && sequences_[row].length < settings_.maxTokens) continue;
            sample.tokens.shrink_to_fit();
            sample.logprobs.shrink_to_fit();
            sample.entropy.shrink_to_fit();
            pool_.giveBack({sequences_[row].firstSlot, settings_.maxTokens});
            if (Prompt& prompt = prompts_[active_[row].group]; --prompt.unfinished == 0) pool_.giveBack(prompt.slots);
            active_.erase(active_.begin() + static_cast<int64_t>(row));
            sequences_.erase(sequences_.begin() + static_cast<int64_t>(row));
        }
    }

    const Sampler& sampler_;
    const Transformer& model_;
    const RolloutSettings& settings_;
    std::span<Group> groups_;
    std::optional<RandomKey> key_;
    size_t firstGroup_;
    SamplingRoom room_;
    std::stop_token stop_;
    RolloutRecording* recording_;
    std::vector<Prompt> prompts_;
    Decoder decoder_;
    SlotPool pool_;
    size_t nextGroup_ = 0;
    size_t nextSample_ = 0;
    std::vector<Sequence> sequences_;
    std::vector<Active> active_;
};

Sampler::Sampler(const Transformer& model, RolloutSettings settings, Vocabulary vocabulary)
    : model_(model), settings_(std::move(settings)), vocabulary_(std::move(vocabulary)) {
    const int64_t size = std::min(std::ssize(vocabulary_.tokenBytes), model.config().vocabulary);
    vocabulary_.tokenBytes.resize(size);
    for (const TokenId id : settings_.stopIds) {
        if (id < 0 || id >= size) {
            throw badInput("rollout.stop_ids", concat("this model has no token ", id), concat("use ids below ", size));
        }
    }
    for (const Tokens& ids : {vocabulary_.endTokens, model.config().endTokens, settings_.stopIds}) {
        std::copy_if(ids.begin(), ids.end(), std::back_inserter(stopTokens_), [&](TokenId id) { return id < size; });
    }
    std::sort(stopTokens_.begin(), stopTokens_.end());
}

void Sampler::sample(std::span<Group> groups, const RandomKey& key, const SamplingRoom& room,
                     const std::stop_token& stop, RolloutRecording* recording, size_t firstGroup) const {
    run(groups, settings_.groupSize, key, firstGroup, room, stop, recording);
}

void Sampler::greedy(std::span<Group> groups, const SamplingRoom& room, const std::stop_token& stop) const {
    run(groups, 1, std::nullopt, 0, room, stop, nullptr);
}

std::function<bool()> Sampler::stream(Group& group, const std::optional<RandomKey>& key,
                                      const std::stop_token& stop) const {
    group.samples.assign(1, {});
    const auto queue = std::make_shared<Queue>(*this, std::span(&group, 1), key, 0, SamplingRoom(), stop, nullptr);
    return [queue] { return queue->advance(1); };
}

void Sampler::run(std::span<Group> groups, int samples, const std::optional<RandomKey>& key, size_t firstGroup,
                  const SamplingRoom& room, const std::stop_token& stop, RolloutRecording* recording) const {
    if (groups.empty()) return;
    for (Group& group : groups) group.samples.assign(samples, {});
    Queue queue(*this, groups, key, firstGroup, room, stop, recording);
    while (queue.advance(settings_.maxTokens)) {
    }
}

}  // namespace cohort
