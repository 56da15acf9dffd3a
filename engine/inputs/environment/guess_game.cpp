#include <charconv>

#include "core/base/random.h"
#include "inputs/environment/environment_types.h"
#include "inputs/environment/turn_messages.h"

namespace cohort {
namespace {

constexpr int64_t kLargestSecret = 10;

/// The last run of digits in the text.
std::optional<int64_t> lastGuessIn(std::string_view text) {
    constexpr std::string_view kDecimalDigits = "0123456789";
    const size_t last = text.find_last_of(kDecimalDigits);
    if (last == std::string_view::npos) return std::nullopt;
    const size_t before = text.find_last_not_of(kDecimalDigits, last);
    const size_t first = before == std::string_view::npos ? 0 : before + 1;
    int64_t number = std::numeric_limits<int64_t>::max();  // It stays if the digits overflow.
    std::from_chars(text.data() + first, text.data() + last + 1, number);
    return number;
}

class GuessEpisode : public Episode {
public:
    explicit GuessEpisode(int64_t seed) : secret_(1 + RandomKey(seed, Purpose::Task).below(0, kLargestSecret)) {}

    const EpisodeStart& start() const override { return start_; }

    Observation step(const Json& message, const std::stop_token& /*stop*/) override {
        const auto guess = lastGuessIn(replyText(message));
        if (!guess) return {gameMessages("Reply with one number from 1 to 10."), 0.0};
        if (*guess == secret_) return {gameMessages("Correct."), 1.0, true};
        return {gameMessages(*guess < secret_ ? "Higher. Guess again." : "Lower. Guess again."), 0.0};
    }

    std::optional<double> finish(const std::stop_token& /*stop*/) override { return 0.0; }

private:
    EpisodeStart start_{"Guess my number from 1 to 10. I will say higher or lower. Reply with one number."};
    int64_t secret_;
};

class GuessGame : public EpisodeSource {
public:
    bool usesTools() const override { return false; }
    std::string rewardName() const override { return "guess"; }

    std::unique_ptr<Episode> open(const Row& /*row*/, int64_t seed, const std::stop_token& /*stop*/) override {
        return std::make_unique<GuessEpisode>(seed);
    }
};

}  // namespace

std::unique_ptr<EpisodeSource> openGuessGame() {
    return std::make_unique<GuessGame>();
}

}  // namespace cohort
