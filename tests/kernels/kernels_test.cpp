// Each fast kernel and its reference, against plain fp64 formulas that autograd derives, on every instruction set.
#include <ATen/Parallel.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/rms_norm.h>

#include <complex>

#include "kernels/activation.h"
#include "kernels/attention.h"
#include "kernels/cpu/dispatch.h"
#include "kernels/draw.h"
#include "kernels/log_probs.h"
#include "kernels/matmul.h"
#include "kernels/norm.h"
#include "kernels/rope.h"
#include "support/tensor_testing.h"

namespace cohort::cpu {
extern const Routines kSixteenLanes;
}

namespace cohort::testing {

class KernelsTest : public QObject {
    Q_OBJECT

    static constexpr double kFp32 = 5e-6;

    static std::vector<const cpu::Routines*> instructionSets() {
        auto sets = cpu::supportedRoutines();
        sets.push_back(&cpu::kSixteenLanes);
        return sets;
    }

    static Tensor leaf(const Tensor& values) { return values.to(at::kDouble).requires_grad_(); }

    /// A matrix of this shape that is a window into a larger one, stored by rows or by columns.
    static Tensor window(int64_t rows, int64_t columns, bool byColumns, uint64_t seed,
                         at::ScalarType type = at::kFloat) {
        if (byColumns) return window(columns, rows, false, seed, type).t();
        return randomTensor({rows, columns + 3}, seed).to(type).narrow(1, 1, columns);
    }

    static Tensor plainAttention(const AttentionShape& shape, const std::vector<Span>& spans, const Tensor& queries,
                                 const Tensor& cache) {
        std::vector<Tensor> outputs;
        for (const Span& span : spans) {
            const Tensor seen = at::cat({cache.narrow(0, span.shared.first, span.shared.count),
                                         cache.narrow(0, span.past.first, span.past.count + span.count)});
            const auto heads = [&](const Tensor& rows) {
                return rows.reshape({rows.size(0), -1, shape.headSize}).transpose(0, 1);
            };
            const int64_t before = seen.size(0) - span.count;
            Tensor mask = seen.new_ones({span.count, seen.size(0)}, at::kBool).tril(before);
            if (shape.window > 0) mask = mask.triu(before - shape.window + 1);
            const auto shared = [&](const Tensor& rows) {
                return heads(rows).repeat_interleave(shape.heads / shape.kvHeads, 0);
            };
            Tensor scores =
                heads(queries.narrow(0, span.row, span.count)).matmul(shared(seen.chunk(2, 1)[0]).mT()) * shape.scale;
            if (shape.cap > 0) scores = (scores / shape.cap).tanh() * shape.cap;
            const Tensor out =
                scores.masked_fill(mask.logical_not(), -1e300).softmax(-1).matmul(shared(seen.chunk(2, 1)[1]));
            outputs.push_back(out.transpose(0, 1).flatten(1));
        }
        return at::cat(outputs);
    }

    /// The share of evenly spaced draws that each token gets.
    static Tensor drawShares(decltype(drawTokens)& draw, const std::vector<double>& probabilities, DrawRule rule) {
        constexpr int kDraws = 2000;
        std::vector<double> uniforms(kDraws);
        for (int i = 0; i < kDraws; ++i) uniforms[i] = (i + 0.5) / kDraws;
        if (rule.vocabulary == 0) rule.vocabulary = std::ssize(probabilities);
        std::vector<double> shares(probabilities.size());
        for (const Draw& drawn :
             draw(toTensor(probabilities).log().to(at::kFloat).repeat({kDraws, 1}), rule, uniforms)) {
            shares[drawn.token] += 1.0 / kDraws;
        }
        return toTensor(shares);
    }

private Q_SLOTS:
    void initTestCase_data() {
        QTest::addColumn<int>("set");
        const auto sets = instructionSets();
        for (int i = 0; i < std::ssize(sets); ++i) QTest::newRow(sets[i]->name) << i;
    }

    void init() {
        QFETCH_GLOBAL(int, set);
        cpu::useRoutines(*instructionSets()[set]);
        at::set_num_threads(2);
    }

    void cleanupTestCase() { cpu::useRoutines(*cpu::supportedRoutines().front()); }

    void multipliesOddShapesInEveryLayout() {
        for (uint64_t trial = 0; trial < 96; ++trial) {
            const RandomKey key(trial, Purpose::Task);
            const auto size = [&](int index, int64_t large) {
                return 1 + key.below(index, key.below(index + 3, 3) == 0 ? large : 40);
            };
            const int64_t m = size(0, 200), n = size(1, 400), k = size(2, 1700);
            const Tensor a = window(m, k, (trial & 1U) != 0, trial);
            const Tensor b = window(k, n, (trial & 2U) != 0, trial + 100,
                                    std::array{at::kFloat, at::kBFloat16, at::kHalf}[trial / 4 % 3]);
            const Into mode = (trial & 8U) != 0 ? Into::Add : Into::Replace;
            for (const auto multiply : {cpu::multiplyInto, reference::multiplyInto}) {
                const Tensor whole = randomTensor({m, n + 2}, trial + 200);
                const Tensor expected = whole.to(at::kDouble);
                expected.narrow(1, 1, n)
                    .mul_(mode == Into::Add ? 1 : 0)
                    .add_(a.to(at::kDouble).mm(b.to(at::kDouble)), 0.5);
                multiply(whole.narrow(1, 1, n), mode, a, b, 0.5);
                VERIFY_CLOSE(whole, expected, kFp32);
            }
        }
    }

    void widensEveryFp16Value() {
        const Tensor all = at::arange(-32768, 32768, at::kShort).view(at::kHalf);
        const Tensor widened = at::empty({65536});
        // In pieces of 11, so that each routine's tail gets its share.
        for (int64_t first = 0; first < 65536; first += 11) {
            cpu::routines().widenFp16(static_cast<const uint16_t*>(all.const_data_ptr()) + first,
                                      widened.data_ptr<float>() + first, std::min<int64_t>(11, 65536 - first));
        }
        QVERIFY(widened.allclose(all.to(at::kFloat), 0, 0, /*equal_nan=*/true));
    }

    void multipliesByCodesAsByWhatTheyStandFor() {
        for (uint64_t trial = 0; trial < 36; ++trial) {
            const RandomKey key(trial, Purpose::Task);
            const int64_t m = 1 + key.below(0, 50), n = 1 + key.below(1, 150), k = 1 + key.below(2, 1000);
            const Quantization how{std::array{"int8", "nf4", "fp4"}[trial % 3], trial / 3 % 2 == 1};
            const QuantizedMatrix stored = quantize(randomTensor({n, trial / 12 == 0 ? 832 : k}, trial), how);
            const QuantizedMatrix b = trial / 6 % 2 == 0 ? stored : stored.t();
            const Tensor a = window(m, b.sizes()[0], false, trial + 1),
                         out = randomTensor({m, b.sizes()[1]}, trial + 2);
            const Tensor expected = out + a.to(at::kDouble).mm(dequantize(b).to(at::kDouble));
            multiplyInto(out, Into::Add, a, b);
            VERIFY_CLOSE(out, expected, kFp32);
        }
    }

    void aRowOfAProductHasTheSameBitsInAnyBatchOnAnyThreads() {
        const Tensor x = randomTensor({300, 900}, 1);
        const Tensor weight = randomTensor({130, 900}, 2).to(at::kBFloat16);
        const auto scaledSum = [&](int64_t first, int64_t rows) {
            Tensor out = x.narrow(0, first, rows).narrow(1, 0, 130).clone();
            multiplyInto(out, Into::Add, x.narrow(0, first, rows), weight.t(), 0.3);
            return out;
        };
        const Tensor all = scaledSum(0, 300);
        for (const int threads : {1, 3}) {
            at::set_num_threads(threads);
            for (const int rows : {1, 7, 16, 50}) {
                QVERIFY(scaledSum(5, rows).equal(all.narrow(0, 5, rows)));
            }
        }
    }

    void normalises() {
        const Tensor x = randomTensor({5, 37}, 1) + 0.5, weight = randomTensor({37}, 2), dy = randomTensor({5, 37}, 3);
        for (const NormKind kind : {NormKind::Rms, NormKind::Layer}) {
            const Tensor input = leaf(x);
            const Tensor expected = kind == NormKind::Rms
                                        ? at::rms_norm(input, {37}, weight.to(at::kDouble), 1e-2)
                                        : at::layer_norm(input, {37}, weight.to(at::kDouble), {}, 1e-2);
            expected.backward(dy.to(at::kDouble));
            VERIFY_CLOSE(normalize(kind, x, weight, 1e-2), expected, kFp32);
            VERIFY_CLOSE(reference::normalize(kind, x, weight, 1e-2), expected, kFp32);
            VERIFY_CLOSE(normalizeBackward(kind, dy, x, weight, 1e-2), input.grad(), kFp32);
            VERIFY_CLOSE(reference::normalizeBackward(kind, dy, x, weight, 1e-2), input.grad(), kFp32);
        }
    }

    void activatesSmallAndHugeValues() {
        const auto plain = [](Activation kind, const Tensor& x) {
            if (kind == Activation::SwiGlu) return x.chunk(2, 1)[0] * x.chunk(2, 1)[0].sigmoid() * x.chunk(2, 1)[1];
            if (kind == Activation::Gelu) return x * (1 + (x / std::numbers::sqrt2).erf()) / 2;
            const Tensor u = kind == Activation::GeGlu ? x.chunk(2, 1)[0] : x;
            const Tensor gelu = u * (1 + (std::sqrt(2 / std::numbers::pi) * (u + 0.044715 * u.pow(3))).tanh()) / 2;
            return kind == Activation::GeGlu ? gelu * x.chunk(2, 1)[1] : gelu;
        };
        for (const Activation kind : {Activation::SwiGlu, Activation::GeGlu, Activation::Gelu, Activation::GeluTanh}) {
            for (const double bound : {3.0, 200.0}) {
                const Tensor x = randomTensor({4, 42}, 1, bound), input = leaf(x);
                const Tensor expected = plain(kind, input), dy = randomTensor(expected.sizes(), 2);
                expected.backward(dy.to(at::kDouble));
                VERIFY_CLOSE(activate(kind, x), expected, kFp32);
                VERIFY_CLOSE(reference::activate(kind, x), expected, kFp32);
                VERIFY_CLOSE(activateBackward(kind, dy, x), input.grad(), kFp32);
                VERIFY_CLOSE(reference::activateBackward(kind, dy, x), input.grad(), kFp32);
            }
        }
    }

    void capsSmallAndHugeValues() {
        for (const auto cap : {softCap, reference::softCap}) {
            for (const double bound : {20.0, 1e4}) {
                const Tensor x = randomTensor({4, 42}, 1, bound), expected = (x.to(at::kDouble) / 30).tanh() * 30;
                cap(x, 30);
                VERIFY_CLOSE(x, expected, kFp32);
            }
        }
    }

    void rotatesPairsAsComplexNumbers() {
        const std::vector<int64_t> positions{0, 1, 17};
        const std::vector<float> frequencies{1, 0.5, 0.25, 0.125, 0.0625};
        for (const auto turn : {rotate, reference::rotate}) {
            const Tensor x = window(3, 26, false, 1);
            const Tensor before = x.clone();
            const Angles angles = Angles::at(positions, {frequencies}, at::kCPU);
            turn(x, 13, angles, Turn::Forward);
            for (int row = 0; row < 3; ++row) {
                for (const int column : {0, 4, 13, 16}) {
                    const auto pair = [&](const Tensor& t) {
                        return std::complex(t[row][column].item<double>(), t[row][column + 5].item<double>());
                    };
                    const double angle = static_cast<double>(positions[row]) * frequencies[column % 13];
                    QVERIFY(std::abs(pair(x) - pair(before) * std::polar(1.0, angle)) < kFp32);
                }
            }
            QVERIFY(x.narrow(1, 10, 3).equal(before.narrow(1, 10, 3)));
            turn(x, 13, angles, Turn::Back);
            VERIFY_CLOSE(x, before, kFp32);
        }
    }

    void attendsToASharedPromptAndItsOwnPast_data() {
        QTest::addColumn<double>("cap");
        QTest::addColumn<int>("reach");
        QTest::newRow("plain") << 0.0 << 0;
        QTest::newRow("capped, in a window") << 0.8 << 4;
    }

    void attendsToASharedPromptAndItsOwnPast() {
        QFETCH(double, cap);
        QFETCH(int, reach);
        const AttentionShape shape{6, 2, 18, 0.3, cap, reach};
        // A prompt longer than one piece of the reference, two samples of another, and a step of decoding.
        const std::vector<Span> spans{
            {0, 270, {}, {0, 0}}, {270, 5, {280, 9}, {290, 0}}, {275, 3, {280, 9}, {300, 2}}, {278, 1, {}, {310, 6}}};
        const Tensor queries = window(279, shape.queryWidth(), false, 1),
                     dOut = randomTensor({279, shape.queryWidth()}, 2);
        const Tensor cache = randomTensor({330, 2 * shape.keyWidth()}, 3);
        const Tensor queryLeaf = leaf(queries), cacheLeaf = leaf(cache);
        const Tensor expected = plainAttention(shape, spans, queryLeaf, cacheLeaf);
        expected.backward(dOut.to(at::kDouble));

        // Slots that nothing has written yet must never be read.
        const Tensor unused = cacheLeaf.grad().abs().sum(1, true) == 0;
        if (reach == 0) cache.masked_fill_(unused, std::numeric_limits<float>::quiet_NaN());
        for (const bool plain : {false, true}) {
            const Attention attention(shape, spans, at::kCPU, plain);
            VERIFY_CLOSE(attention.forward(queries, cache), expected, kFp32);
            const Tensor dQueries = window(279, shape.queryWidth(), false, 4), dCache = cache.new_ones(cache.sizes());
            attention.backward(dOut, queries, cache, dQueries, dCache);
            VERIFY_CLOSE(dQueries, queryLeaf.grad(), kFp32);
            VERIFY_CLOSE(dCache, cacheLeaf.grad() + 1, kFp32);
        }
    }

    void scoresTargetsAcrossChunks() {
        constexpr int64_t kRows = 211, kVocabulary = 50021;
        std::vector<int64_t> targets(kRows);
        for (int64_t row = 0; row < kRows; ++row) targets[row] = row * 237;
        const OutputRows rows{randomTensor({kRows, 5}, 1, 3), randomTensor({kVocabulary, 5}, 2), toTensor(targets),
                              0.7};
        const Tensor dLogprobs = randomTensor({kRows}, 3), hidden = leaf(rows.hidden), weight = leaf(rows.weight);
        const Tensor expected =
            (hidden.mm(weight.t()) / 0.7).log_softmax(1).gather(1, rows.targets.unsqueeze(1)).squeeze(1);
        expected.backward(dLogprobs.to(at::kDouble));

        const RowValues scored = scoreOutput(rows, Wanted::Slopes).logprobs;
        VERIFY_CLOSE(scored.values, expected, kFp32);
        VERIFY_CLOSE(scored.slopes * dLogprobs.unsqueeze(1), hidden.grad(), kFp32);
        const Tensor dWeight = rows.weight.new_zeros(rows.weight.sizes());
        addOutputGradient(rows, dLogprobs, {}, dWeight);
        VERIFY_CLOSE(dWeight, weight.grad(), kFp32);

        const Tensor logits = rows.hidden.mm(rows.weight.t());
        VERIFY_CLOSE(reference::reduceLogits(logits, rows.targets, 0.7), expected, kFp32);
        VERIFY_CLOSE(logits.mm(rows.weight) * dLogprobs.unsqueeze(1), hidden.grad(), 10 * kFp32);
    }

    void derivesTheEntropyOfCappedLogits() {
        const OutputRows rows{randomTensor({7, 5}, 1, 3), randomTensor({301, 5}, 2), at::arange(7), 0.7, 4};
        const Tensor dLogprobs = randomTensor({7}, 3), dEntropy = randomTensor({7}, 4);
        const Tensor hidden = leaf(rows.hidden), weight = leaf(rows.weight);
        const Tensor all = ((hidden.mm(weight.t()) / 4).tanh() * 4 / 0.7).log_softmax(1),
                     entropy = -(all.exp() * all).sum(1);
        (all.diagonal() * dLogprobs + entropy * dEntropy).sum().backward();

        const OutputScores scored = scoreOutput(rows, Wanted::SlopesAndEntropy);
        VERIFY_CLOSE(scored.entropy.values, entropy, kFp32);
        VERIFY_CLOSE(scored.logprobs.slopes * dLogprobs.unsqueeze(1) + scored.entropy.slopes * dEntropy.unsqueeze(1),
                     hidden.grad(), kFp32);
        const Tensor dWeight = rows.weight.new_zeros(rows.weight.sizes());
        addOutputGradient(rows, dLogprobs, dEntropy, dWeight);
        VERIFY_CLOSE(dWeight, weight.grad(), kFp32);
    }

    void drawsByEachRule() {
        const std::vector<double> p{0.1, 0.4, 0.05, 0.3, 0.15};
        const std::vector<std::pair<DrawRule, std::vector<double>>> cases{
            {{}, p},
            {{.temperature = 0.5}, {0.01, 0.16, 0.0025, 0.09, 0.0225}},
            {{.topK = 2}, {0, 4, 0, 3, 0}},
            {{.topP = 0.75}, {0, 4, 0, 3, 1.5}},
            {{.topK = 3, .topP = 0.75}, {0, 4, 0, 3, 0}},
            {{.minP = 0.2}, {1, 4, 0, 3, 1.5}},
            {{.topK = 2, .banned = {1}}, {0, 0, 0, 3, 1.5}},
            {{.vocabulary = 3}, {1, 4, 0.5, 0, 0}},
            {{.temperature = 0.001, .banned = {1}}, {0, 0, 0, 1, 0}},
        };
        for (const auto draw : {cpu::drawTokens, reference::drawTokens}) {
            for (const auto& [rule, weights] : cases) {
                VERIFY_CLOSE(drawShares(*draw, p, rule), toTensor(weights) / toTensor(weights).sum(), 3e-3);
            }
        }
    }

    void reportsLogProbabilityAndEntropyBeforeAnyFilter() {
        const Tensor logits = randomTensor({1, 1301}, 1, 6);
        const Tensor logprobs = (logits[0].to(at::kDouble) / 0.7).log_softmax(0);
        for (const auto draw : {cpu::drawTokens, reference::drawTokens}) {
            const Draw drawn = draw(logits, {.temperature = 0.7, .topK = 5, .vocabulary = 1000}, {0.6}).front();
            QVERIFY(std::abs(drawn.logprob - logprobs[drawn.token].item<double>()) < 1e-5);
            QVERIFY(std::abs(drawn.entropy + (logprobs.exp() * logprobs).sum().item<double>()) < 1e-5);
        }
    }
};

COHORT_TEST(KernelsTest)

}  // namespace cohort::testing

#include "kernels_test.moc"
