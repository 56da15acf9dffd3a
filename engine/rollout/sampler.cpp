#include "rollout/sampler.h"

#include <ATen/ops/cat.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "kernels/draw.h"
#include "kernels/log_probs.h"

namespace cohort {

/// Groups that are decoded together, in one cache. Every sample has its own stretch of slots, so nothing is ever moved.
class Sampler::Wave {
public:
    Wave(const Sampler& sampler, const SamplingRoom& room, const std::stop_token& stop, RolloutRecording* recording)
        : sampler_(sampler),
          model_(sampler.model_),
          settings_(sampler.settings_),
          room_(room),
          stop_(stop),
          recording_(recording) {}

    bool empty() const { return groups_.empty(); }

    /// How many of the group's samples would fit.
    int64_t roomFor(const Group& group) const {
        const int64_t slots = room_.cacheTokens - slots_ - std::ssize(group.promptTokens);
        return std::min(slots / settings_.maxTokens, room_.samples - std::ssize(active_));
    }

    /// Adds what fits of the group's samples from `first` on, but at least one. Returns the next one's index.
    int64_t add(Group& group, int64_t first, const std::optional<RandomKey>& key) {
        const int64_t end = std::clamp(first + roomFor(group), first + 1, std::ssize(group.samples));
        const Slots prompt{slots_, std::ssize(group.promptTokens)};
        slots_ = prompt.end();
        for (int64_t index = first; index < end; ++index, slots_ += settings_.maxTokens) {
            active_.push_back({&group.samples[index], std::ssize(groups_), prompt, slots_,
                               key ? std::optional(key->with(index)) : std::nullopt});
        }
        groups_.emplace_back(&group, prompt);
        return end;
    }

    void run(DrawRule rule) {
        cache_ = model_.newCache(slots_);
        std::vector<int64_t> groupOfSample;
        for (const Active& active : active_) groupOfSample.push_back(active.group);
        Tensor logits = logitsOf(prefill()).index_select(0, onDevice(groupOfSample));

        for (int position = 0;; ++position) {
            rule.banned = position < settings_.minTokens ? sampler_.stopTokens_ : Tokens{};
            std::vector<double> uniforms;
            for (const Active& active : active_) uniforms.push_back(active.key ? active.key->uniform(position) : 0);
            const std::vector<Draw> draws = drawTokens(logits, rule, uniforms);
            for (size_t i = 0; i < draws.size(); ++i) append(active_[i], draws[i]);

            std::erase_if(active_, [](const Active& active) { return active.sample->finish == FinishReason::Stop; });
            if (active_.empty() || position + 1 == settings_.maxTokens) break;
            Batch batch;
            for (const Active& active : active_) {
                batch.add({&active.sample->tokens.back(), 1}, active.prompt, {active.firstSlot, position});
                noteRows(active.sample->tokens, batch);
            }
            logits = logitsOf(forward(batch));
        }
        groups_.clear();
        active_.clear();
        slots_ = 0;
        cache_.reset();
    }

private:
    struct Active {
        Sample* sample;
        int64_t group;
        Slots prompt;
        int64_t firstSlot;
        std::optional<RandomKey> key;
        std::string bytes;
    };

    Tensor onDevice(const std::vector<int64_t>& values) const { return toTensor(values, model_.placement().device); }
    Tensor logitsOf(const Tensor& hidden) const {
        return outputLogits(hidden, model_.head().value, model_.config().logitCap);
    }

    Tensor forward(const Batch& batch) const {
        return model_.forward(batch, cache_, recording_ != nullptr ? &recording_->activations : nullptr, stop_);
    }

    /// Notes where the batch's newest span, a piece of `sequence`, is about to be recorded.
    void noteRows(const Tokens& sequence, const Batch& batch) const {
        if (recording_ == nullptr) return;
        auto& rows = recording_->rowsOf[&sequence];
        for (int64_t row = batch.spans.back().row; row < batch.rows(); ++row)
            rows.push_back(recording_->activations.rows() + row);
    }

    /// Computes every prompt, and returns the last row of each.
    Tensor prefill() const {
        std::vector<Tensor> pieces;
        Batch batch;
        std::vector<int64_t> lastRows;
        for (const auto& [group, slots] : groups_) {
            batch.addPrompt(group->promptTokens, slots.first);
            // A group that spans waves has its prompt computed in each, and is trained on with the first.
            if (recording_ != nullptr && !recording_->rowsOf.contains(&group->promptTokens)) {
                noteRows(group->promptTokens, batch);
            }
            lastRows.push_back(batch.rows() - 1);
            if (batch.rows() < room_.prefillTokens && group != groups_.back().first) continue;
            pieces.push_back(forward(batch).index_select(0, onDevice(lastRows)));
            batch = {};
            lastRows.clear();
        }
        return at::cat(pieces);
    }

    void append(Active& active, const Draw& draw) const {
        if (!std::isfinite(draw.logprob)) {
            throw failure("sampling", "the model's output is not finite",
                          "lower optimizer.learning_rate, or check the model's weights");
        }
        Sample& sample = *active.sample;
        sample.tokens.push_back(draw.token);
        sample.logprobs.push_back(draw.logprob);
        sample.entropy.push_back(draw.entropy);

        // A stop string may start in earlier tokens, but it must end in this one.
        const size_t before = active.bytes.size();
        active.bytes += sampler_.vocabulary_.tokenBytes[draw.token];
        const bool stopString = std::any_of(settings_.stop.begin(), settings_.stop.end(), [&](const std::string& text) {
            return active.bytes.find(text, before - std::min(before, text.size() - 1)) != std::string::npos;
        });
        const Tokens& stops = sampler_.stopTokens_;
        if (std::binary_search(stops.begin(), stops.end(), draw.token) ||
            (stopString && std::ssize(sample.tokens) >= settings_.minTokens)) {
            sample.finish = FinishReason::Stop;
        }
    }

    const Sampler& sampler_;
    const Transformer& model_;
    const RolloutSettings& settings_;
    SamplingRoom room_;
    const std::stop_token& stop_;
    RolloutRecording* recording_;
    std::vector<std::pair<Group*, Slots>> groups_;
    std::vector<Active> active_;
    int64_t slots_ = 0;
    Tensor cache_;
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

void Sampler::sample(std::vector<Group>& groups, const RandomKey& key, const SamplingRoom& room,
                     const std::stop_token& stop, RolloutRecording* recording) const {
    run(groups, settings_.groupSize, key, room, stop, recording);
}

void Sampler::greedy(std::vector<Group>& groups, const SamplingRoom& room, const std::stop_token& stop) const {
    run(groups, 1, std::nullopt, room, stop, nullptr);
}

void Sampler::run(std::vector<Group>& groups, int samples, const std::optional<RandomKey>& key,
                  const SamplingRoom& room, const std::stop_token& stop, RolloutRecording* recording) const {
    DrawRule rule =
        key ? DrawRule{settings_.temperature, settings_.topK, settings_.topP, settings_.minP} : DrawRule{.topK = 1};
    rule.vocabulary = vocabularySize();
    Wave wave(*this, room, stop, recording);
    for (size_t index = 0; index < groups.size(); ++index) {
        Group& group = groups[index];
        group.samples.assign(samples, {});
        for (int64_t next = 0; next < samples;) {
            if (!wave.empty() && wave.roomFor(group) < samples - next) wave.run(rule);
            next = wave.add(group, next, key ? std::optional(key->with(index)) : std::nullopt);
        }
    }
    if (!wave.empty()) wave.run(rule);
}

}  // namespace cohort
