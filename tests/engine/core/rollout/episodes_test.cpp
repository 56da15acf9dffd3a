#include <set>

#include "core/kernels/log_probs.h"
#include "engine/core/kernels/device/test_device.h"
#include "support/tiny_training.h"

namespace cohort::testing {

class EpisodesTest : public QObject {
    Q_OBJECT

    static constexpr int kMaxTokens = 200;

    /// Appends a number of tokens that depends on the sample so far, for up to four turns.
    class ScriptedEpisodes : public Episodes {
    public:
        explicit ScriptedEpisodes(int64_t capacity = 64) : capacity_(capacity) {}

        int64_t capacity() const override { return capacity_; }

        void submit(size_t group, size_t index, const Sample& sample) override {
            const std::pair key{group, index};
            open_.insert(key);
            mostOpen = std::max(mostOpen, std::ssize(open_));
            const auto seed = static_cast<uint64_t>(sample.tokens.back()) + sample.tokens.size();
            Response& response = responses_[key] = {randomTokens(1 + static_cast<int64_t>(seed % 45), seed)};
            if (++turns_[key] == 4 || sample.tokens.size() + response.appended.size() >= kMaxTokens)
                response = {{}, EpisodeLog{.turnRewards = std::vector<std::optional<double>>(turns_[key])}};
        }

        Response wait(size_t group, size_t index) override {
            Response response = responses_.extract({group, index}).mapped();
            if (response.log) open_.erase({group, index});
            return response;
        }

        int64_t mostOpen = 0;

    private:
        int64_t capacity_;
        std::map<std::pair<size_t, size_t>, Response> responses_;
        std::map<std::pair<size_t, size_t>, size_t> turns_;
        std::set<std::pair<size_t, size_t>> open_;
    };

    /// About one token in ten ends a turn.
    static RolloutSettings rolloutSettings() {
        RolloutSettings settings{.groupSize = 3, .maxTokens = kMaxTokens};
        for (int id = 0; id < 256; id += 10) settings.stopIds.push_back(id);
        return settings;
    }

    static std::vector<ModelConfig> configs() {
        std::vector<ModelConfig> all = unusualConfigs();
        all.front() = tinyConfig();  // GPT-2's context is too short.
        return all;
    }

    static std::vector<Group> play(const Transformer& model, const SamplerLimits& limits, ScriptedEpisodes& episodes,
                                   SamplingStats* stats = nullptr) {
        std::vector<Group> groups{{0, randomTokens(5, 1)}, {1, randomTokens(9, 2)}};
        const SamplingStats result =
            Sampler(model, rolloutSettings(), byteVocabulary())
                .sample(groups, RandomKey(3, Purpose::Sampling), limits, {}, nullptr, 0, &episodes);
        if (stats != nullptr) *stats = result;
        return groups;
    }

    /// Compares with one pass over each whole conversation, which uses no cache.
    static void verifyLogprobs(const Transformer& model, const std::vector<Group>& groups) {
        for (const Group& group : groups) {
            for (const Sample& sample : group.samples) {
                Tokens all = group.promptTokens;
                all.insert(all.end(), sample.tokens.begin(), sample.tokens.end());
                const Tensor hidden = hiddenStatesOf(model, all).slice(0, std::ssize(group.promptTokens) - 1, -1);
                const Tensor logits = outputLogits(hidden, model.head().value, model.config().logitCap).cpu();
                const Tensor targets = toTensor(std::vector<int64_t>(sample.tokens.begin(), sample.tokens.end()));
                const Tensor expected =
                    logits.to(at::kDouble).log_softmax(1).gather(1, targets.unsqueeze(1)).squeeze(1);
                VERIFY_CLOSE(toTensor(sample.logprobs), expected * toTensor(sample.mask), 1e-5);
                QVERIFY(sample.episode && sample.mask.back() == 1 && sample.sampledCount() < std::ssize(sample.tokens));
            }
        }
    }

    static Prompts promptsWithEpisodes() {
        Prompts prompts = randomPrompts(5);
        prompts.episodes = [](std::span<Group>, int64_t) { return std::make_unique<ScriptedEpisodes>(); };
        return prompts;
    }

private Q_SLOTS:
    void laterTurnsAttendToEverythingBefore() {
        for (const ModelConfig& config : configs()) {
            const Transformer model(adaptedSource(2, config), {}, Training::Off);
            ScriptedEpisodes episodes;
            verifyLogprobs(model, play(model, {}, episodes));
        }
    }

    void theSameHoldsOnADevice() {
        for (const ModelConfig& config : {tinyConfig(), tinyHybridMoeConfig()}) {
            const Transformer model(adaptedSource(2, config), {testDevice()}, Training::Off);
            ScriptedEpisodes episodes;
            verifyLogprobs(model, play(model, {}, episodes));
        }
    }

    void limitsChangeNoBit() {
        int64_t preemptions = 0;
        for (const ModelConfig& config : configs()) {
            const Transformer model(adaptedSource(2, config), {}, Training::Off);
            ScriptedEpisodes unlimited;
            const std::vector<Group> expected = play(model, {}, unlimited);
            for (const int64_t capacity : {2, 64}) {
                ScriptedEpisodes episodes(capacity);
                SamplingStats stats;
                const std::vector<Group> groups =
                    play(model, {.cacheTokens = 410, .prefillTokens = 16}, episodes, &stats);
                preemptions += stats.preemptions;
                QVERIFY(episodes.mostOpen <= capacity);
                for (size_t i = 0; i < 6; ++i) {
                    const Sample& a = groups[i / 3].samples[i % 3];
                    const Sample& b = expected[i / 3].samples[i % 3];
                    QVERIFY(a.tokens == b.tokens && a.mask == b.mask && a.logprobs == b.logprobs &&
                            a.routes == b.routes);
                }
            }
        }
        QVERIFY(preemptions > 0);
    }

    /// The larger micro-batches reuse the sampler's activations, and the smaller ones cannot.
    void theUpdateSeesWhatTheSamplerSaw() {
        for (const ModelConfig& config : {tinyConfig(), tinyHybridMoeConfig()}) {
            std::vector<Tensor> gradients;
            for (const int64_t microBatchTokens : {4096, 32}) {
                TrainerSettings settings = tinySettings();
                settings.rollout = rolloutSettings();
                settings.objective.beta = 0.1;
                settings.limits.microBatchTokens = microBatchTokens;
                Trainer trainer = makeTrainer(adaptedSource(2, config), settings);
                const StepReport report = trainer.step(promptsWithEpisodes(), rewardLowTokens);
                QCOMPARE(report.metrics.at("sampling/sampling_logp_difference/max"), 0.0);
                double sampled = 0;
                for (const Group& group : *report.sampled) {
                    for (const Sample& sample : group.samples)
                        sampled += static_cast<double>(std::ranges::count(sample.mask, 1));
                }
                QCOMPARE(report.metrics.at("completions/mean_length"), sampled / 6);
                gradients.push_back(flattened(trainer.policy(), &Weight::grad));
            }
            VERIFY_CLOSE(gradients[0], gradients[1], 1e-4);
        }
    }
};

COHORT_TEST(EpisodesTest)

}  // namespace cohort::testing

#include "episodes_test.moc"
