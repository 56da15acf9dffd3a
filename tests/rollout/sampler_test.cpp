#include <ATen/Parallel.h>

#include <set>

#include "base/pause_point.h"
#include "rollout/allocations.h"
#include "rollout/slot_pool.h"
#include "support/tiny_training.h"

namespace cohort::testing {

class SamplerTest : public QObject {
    Q_OBJECT

    static std::vector<Sample> samplesOf(const Transformer& model, const RolloutSettings& settings,
                                         const Vocabulary& vocabulary = byteVocabulary(), int64_t budget = 10000) {
        std::vector<Group> groups{{0, randomTokens(5, 1)}, {1, randomTokens(9, 2)}, {2, randomTokens(1, 3)}};
        Sampler(model, settings, vocabulary).sample(groups, RandomKey(1, Purpose::Sampling), {budget, budget}, {});
        std::vector<Sample> samples;
        for (const Group& group : groups) samples.insert(samples.end(), group.samples.begin(), group.samples.end());
        return samples;
    }

    const Transformer model_{adaptedSource(2), {}, Training::Off};

private Q_SLOTS:
    void drawsDoNotDependOnTheBatch() {
        const RolloutSettings settings{.groupSize = 5, .maxTokens = 30, .stopIds = {1, 2, 3, 4, 5, 6, 7, 8, 9}};
        const auto together = samplesOf(model_, settings);
        for (const int64_t budget : {1, 75, 140}) {
            const auto apart = samplesOf(model_, settings, byteVocabulary(), budget);
            for (size_t i = 0; i < together.size(); ++i) {
                QCOMPARE(apart[i].tokens, together[i].tokens);
                QCOMPARE(apart[i].logprobs, together[i].logprobs);
            }
        }
        QVERIFY(together[0].tokens != together[1].tokens);
    }

    void aWaitingSampleTakesThePlaceOfOneThatEnds() {
        // With the reference attention there is no graph, so each pass meets the pause point equally often.
        const Transformer model(adaptedSource(2), {.plainAttention = true}, Training::Off);
        int64_t meetings = 0;
        const PausePoint counter([&] { ++meetings; });
        std::vector<Group> groups{{0, randomTokens(5, 1)}};
        Sampler(model, {.groupSize = 40, .maxTokens = 90, .stopIds = {1, 2, 3, 4, 5, 6, 7, 8, 9}}, byteVocabulary())
            .sample(groups, RandomKey(1, Purpose::Sampling), {5 + 4 * 90, 100}, {});
        std::multiset<int64_t> freeAfter{0, 0, 0, 0};
        for (const Sample& sample : groups[0].samples) {
            freeAfter.insert(freeAfter.extract(freeAfter.begin()).value() + std::ssize(sample.tokens) - 1);
        }
        const int64_t layers = model.config().layers;
        QCOMPARE(meetings, layers + *freeAfter.rbegin() * (layers + 1));
    }

    void slotsThatAreGivenBackJoinTheirNeighbours() {
        const RandomKey key(1, Purpose::Task);
        SlotPool pool(100);
        std::string used(100, '.');
        std::vector<Slots> held;
        for (uint64_t turn = 0; turn < 2000; ++turn) {
            if (!held.empty() && key.below(turn, 2) == 0) {
                std::swap(held.back(), held[key.with(1).below(turn, std::ssize(held))]);
                pool.giveBack(held.back());
                used.replace(held.back().first, held.back().count, held.back().count, '.');
                held.pop_back();
                continue;
            }
            const int64_t count = 1 + key.with(2).below(turn, 30);
            const std::optional<Slots> taken = pool.take(count);
            QCOMPARE(taken ? static_cast<size_t>(taken->first) : std::string::npos, used.find(std::string(count, '.')));
            if (taken) used.replace(held.emplace_back(*taken).first, count, count, '#');
        }
    }

    void decodingATokenAllocatesNothing() {
        // One thread, since each grows its working memory when it first needs it.
        const int threads = at::get_num_threads();
        at::set_num_threads(1);
        const Sampler sampler(model_, {.maxTokens = 40, .minTokens = 40, .topP = 0.9, .topK = 50}, byteVocabulary());
        int64_t allocations = 0;
        for (int round = 0; round < 2; ++round) {
            Group group{0, randomTokens(5, 1)};
            const auto next = sampler.stream(group, RandomKey(1, Purpose::Sampling), {});
            const int64_t atStart = allocationCount();
            QVERIFY(next() && next() && allocationCount() > atStart);
            const int64_t before = allocationCount();
            for (int token = 2; token < 39; ++token) next();
            allocations = allocationCount() - before;
        }
        at::set_num_threads(threads);
        QCOMPARE(allocations, 0);
    }

    void stopIdsAreTheUnionOfEverySource() {
        const Scratch scratch;
        scratch.write("config.json", dumpJson(tinyConfigWith({{"eos_token_id", 1}}).source));
        scratch.write("generation_config.json", R"({"eos_token_id": [1, 106]})");
        const Transformer model(tinySource(0, ModelConfig::load(scratch.path())), {}, Training::Off);
        Vocabulary vocabulary = byteVocabulary();
        vocabulary.endTokens = {256};

        const std::set<TokenId> stops{1, 50, 106, 256};
        std::set<TokenId> endings;
        for (const Sample& sample : samplesOf(model, {.groupSize = 40, .maxTokens = 60, .stopIds = {50}}, vocabulary)) {
            const auto count =
                std::count_if(sample.tokens.begin(), sample.tokens.end(), [&](TokenId t) { return stops.contains(t); });
            QCOMPARE(count, sample.finish == FinishReason::Stop ? 1 : 0);
            if (sample.finish == FinishReason::Stop) endings.insert(sample.tokens.back());
            if (sample.finish == FinishReason::Length) QCOMPARE(sample.tokens.size(), 60U);
        }
        QCOMPARE(endings, stops);
    }

    void aStopTokenInTheLastPlaceIsNoTruncation() {
        const Sample first = samplesOf(model_, {.maxTokens = 3}).front();
        QCOMPARE(first.finish, FinishReason::Length);
        QCOMPARE(samplesOf(model_, {.maxTokens = 3, .stopIds = {first.tokens[2]}}).front().finish, FinishReason::Stop);
    }

    void aStopStringMaySpanTokens() {
        const Tokens free = samplesOf(model_, {.maxTokens = 12}).front().tokens;
        const Sample stopped =
            samplesOf(model_, {.maxTokens = 12, .stop = {std::string(free.begin() + 3, free.begin() + 6)}}).front();
        QCOMPARE(stopped.tokens, Tokens(free.begin(), free.begin() + 6));
        QCOMPARE(stopped.finish, FinishReason::Stop);
    }

    void nothingEndsBeforeMinTokens() {
        RolloutSettings settings{.maxTokens = 20, .minTokens = 4};
        for (int id = 0; id < 240; ++id) settings.stopIds.push_back(id);
        size_t shortest = 20;
        for (const Sample& sample : samplesOf(model_, settings)) shortest = std::min(shortest, sample.tokens.size());
        QCOMPARE(shortest, 5U);
    }

    void idsBeyondTheTokenizerAreNeverSampledAndScoredAlikeInTraining() {
        const Transformer wide(adaptedSource(2, tinyConfigWith({{"vocab_size", 1000}})), {}, Training::Off);
        std::vector<Group> groups{{0, randomTokens(7, 1)}};
        Sampler(wide, {.groupSize = 16, .maxTokens = 20, .temperature = 0.7, .topK = 5}, byteVocabulary())
            .sample(groups, RandomKey(1, Purpose::Sampling), {10000, 10000}, {});
        Lesson lesson{&groups[0].promptTokens};
        for (Sample& sample : groups[0].samples) lesson.samples.push_back(&sample);
        Teacher(wide, {0.7, 50}, {}).read({lesson}, &Sample::oldLogprobs);
        for (const Sample& sample : groups[0].samples) {
            QVERIFY(*std::max_element(sample.tokens.begin(), sample.tokens.end()) < 257);
            QCOMPARE(sample.oldLogprobs, sample.logprobs);
        }
    }

    void theModelsOwnSamplingDefaultsNeverApply() {
        const Scratch scratch;
        scratch.write("config.json", dumpJson(tinyConfig().source));
        scratch.write("generation_config.json",
                      R"({"do_sample": false, "temperature": 0.1, "top_k": 1, "repetition_penalty": 2})");
        const Transformer opinionated(adaptedSource(2, ModelConfig::load(scratch.path())), {}, Training::Off);
        QCOMPARE(samplesOf(opinionated, {.maxTokens = 9}).back().tokens,
                 samplesOf(model_, {.maxTokens = 9}).back().tokens);
    }

    void brokenWeightsAreAnErrorNotASample() {
        const Transformer broken(tinySource(0), {}, Training::Off);
        broken.head().value.select(0, 200).fill_(std::numeric_limits<float>::quiet_NaN());
        VERIFY_FAILURE(samplesOf(broken, {}), "not finite");
    }
};

COHORT_TEST(SamplerTest)

}  // namespace cohort::testing

#include "sampler_test.moc"
