#include "rollout/decoder.h"

#include <bit>

#include "base/log.h"
#include "base/pause_point.h"
#include "kernels/log_probs.h"

namespace cohort {
namespace {

constexpr int64_t kRowsThatCostNothing = 16;

double uniformOf(const Sequence& sequence, int64_t length) {
    return sequence.key ? sequence.key->uniform(length) : 0;
}

}  // namespace

Decoder::Decoder(const Transformer& model, Settings settings, Recording* recording, std::stop_token stop)
    : model_(model),
      settings_(std::move(settings)),
      recording_(recording),
      between_([stop = std::move(stop)] { pauseOrStop(stop); }),
      angles_(model.angleTables(settings_.positions)),
      cache_(model.newCache(settings_.slots + 1)) {}

std::vector<Drawn> Decoder::first(const Tensor& logits, std::span<const Sequence> sequences) const {
    std::vector<double> uniforms;
    for (const Sequence& sequence : sequences) uniforms.push_back(uniformOf(sequence, 0));
    const auto room = [&](at::ScalarType type) { return logits.new_empty({logits.size(0)}, type); };
    const Draws draws{room(at::kLong), room(at::kFloat), room(at::kFloat)};
    drawTokens(logits, settings_.rule,
               {toTensor(uniforms, logits.device()), room(at::kLong).fill_(settings_.minTokens > 0)}, draws);
    const auto tokens = toVector<TokenId>(draws.tokens);
    const auto logprobs = toVector<float>(draws.logprobs);
    const auto entropy = toVector<float>(draws.entropy);
    std::vector<Drawn> drawn;
    for (size_t row = 0; row < tokens.size(); ++row) drawn.push_back({tokens[row], logprobs[row], entropy[row]});
    return drawn;
}

std::span<const Drawn> Decoder::next(std::span<const Sequence> sequences, int64_t count) {
    // Capturing is dear on a GPU and spare rows are cheap, so it sees few sizes.
    const size_t padded =
        std::bit_ceil(std::max<size_t>(sequences.size(), std::min<int64_t>(rows_, kRowsThatCostNothing)));
    const auto rows = static_cast<int64_t>(onHost() ? sequences.size() : padded);
    if (rows != rows_) resize(rows);
    const int64_t firstRecorded = recording_ != nullptr ? recording_->take(count * rows) : 0;
    if (graphRecords_ != records()) graph_.reset();
    const auto hostTable = [&](int64_t turn) { return tables_.data_ptr<int64_t>() + turn * kLines * rows; };
    for (int64_t turn = 0; turn < count; ++turn)
        fillTable(hostTable(turn), sequences, turn, firstRecorded + turn * rows);

    drawn_.clear();
    const auto collect = [&](const int64_t* tokens, const float* values, int64_t turn) {
        for (int64_t row = 0; row < std::ssize(sequences); ++row) {
            drawn_.push_back({static_cast<TokenId>(tokens[row]), values[row], values[rows + row],
                              firstRecorded + turn * rows + row});
        }
    };
    if (onHost()) {
        runTurn(hostTable(0));
        collect(hostTable(0) + Token * rows, values_.const_data_ptr<float>(), 0);
        return drawn_;
    }

    const Tensor tables = tables_.narrow(0, 0, count).to(cache_.device());
    const Tensor tokens = table_.new_empty({count, rows});
    const Tensor values = values_.new_empty({count, 2, rows});
    for (int64_t turn = 0; turn < count; ++turn) {
        const int64_t lines = turn == 0 ? kLines : kLines - 1;  // Later tokens are already there.
        table_.narrow(0, 0, lines).copy_(tables[turn].narrow(0, 0, lines));
        runTurn(hostTable(turn));
        tokens[turn].copy_(batch_.tokens);
        values[turn].copy_(values_);
    }
    const auto allTokens = toVector<int64_t>(tokens);
    const auto allValues = toVector<float>(values);
    for (int64_t turn = 0; turn < count; ++turn) collect(&allTokens[turn * rows], &allValues[turn * 2 * rows], turn);
    return drawn_;
}

void Decoder::resize(int64_t rows) {
    graph_.reset();
    rows_ = rows;
    tables_ = at::empty({burst(), kLines, rows}, at::kLong);
    table_ = onHost() ? tables_[0] : cache_.new_empty({kLines, rows}, at::kLong);
    values_ = cache_.new_empty({2, rows}, at::kFloat);
    batch_ = {table_[Token], table_[Position], table_[Slot], table_.narrow(0, 0, kSightFields), table_[RecordedRow]};
}

void Decoder::fillTable(int64_t* table, std::span<const Sequence> sequences, int64_t turn,
                        int64_t firstRecorded) const {
    for (int64_t row = 0; row < rows_; ++row) {
        const bool real = row < std::ssize(sequences);
        const Sequence sequence = real ? sequences[row] : Sequence{.firstSlot = settings_.slots};
        const int64_t length = real ? sequence.length + turn : 1;
        const auto put = [&](int64_t line, int64_t value) { table[line * rows_ + row] = value; };
        model_.checkPosition(sequence.prompt.count + length - 1);
        put(SharedFirst, sequence.prompt.first);
        put(SharedCount, sequence.prompt.count);
        put(OwnFirst, sequence.firstSlot);
        put(OwnCount, length);
        put(Position, sequence.prompt.count + length - 1);
        put(Slot, sequence.firstSlot + length - 1);
        put(RecordedRow, firstRecorded + row);
        put(Uniform, std::bit_cast<int64_t>(uniformOf(sequence, length)));
        put(Banning, length < settings_.minTokens ? 1 : 0);
        put(Token, sequence.last);
    }
}

void Decoder::runTurn(const int64_t* table) {
    if (graph_) return graph_->replay(between_);
    between_();
    batch_.spans.clear();
    for (int64_t row = 0; row < rows_; ++row) {
        const auto get = [&](SightField field) { return table[field * rows_ + row]; };
        batch_.spans.push_back({row, 1, {get(SharedFirst), get(SharedCount)}, {get(OwnFirst), get(OwnCount) - 1}});
    }
    if (eager_) return pass();
    Graph::Capture capture = Graph::capture(cache_.device(), [&] { pass(); });
    graph_ = std::move(capture.graph);
    graphRecords_ = records();
    eager_ = !graph_;
    if (eager_) logVerbose("sampling", "decoding without a graph: ", capture.refusal);
}

void Decoder::pass() {
    // A GPU's pass only queues work, and a pause must not come in the middle of its capture.
    const Tensor hidden = model_.decode(
        batch_, angles_, cache_, records() ? recording_ : nullptr, onHost() ? between_ : [] {});
    drawTokens(outputLogits(hidden, model_.head().value, model_.config().logitCap), settings_.rule,
               {table_[Uniform].view(at::kDouble), table_[Banning]}, {batch_.tokens, values_[0], values_[1]});
}

}  // namespace cohort
