#include "ui/inspect/step_groups.h"

#include <numeric>

#include "base/strings.h"
#include "objective/advantages.h"
#include "run/group_scan.h"
#include "ui/models/wording.h"
#include "ui/widgets/theme.h"

namespace cohort {
namespace {

/// A template's system message, or an instruction, would make all rows look alike.
size_t promptOpeningOf(const std::vector<Group>& groups) {
    constexpr size_t kLongInstruction = 40;
    if (groups.empty()) return 0;
    const std::string_view first = groups.front().prompt;
    std::string_view same = first;
    for (const Group& group : groups) {
        const auto parts = std::mismatch(same.begin(), same.end(), group.prompt.begin(), group.prompt.end());
        same = same.substr(0, parts.first - same.begin());
    }
    const auto throughLast = [](std::string_view text, char mark) { return text.substr(0, text.rfind(mark) + 1); };
    if (same.size() == first.size()) {
        // With nothing to tell apart, the last two lines stay: in a chat they hold the question and the cue to answer.
        for (int line = 0; line < 2; ++line) same = throughLast(same.substr(0, same.size() - 1), '\n');
        return same.size();
    }
    const size_t lines = throughLast(same, '\n').size();
    const size_t words = throughLast(same, ' ').size();
    return words > lines + kLongInstruction ? words : lines;
}

/// The markup or lines that end every prompt: a template's cue to answer.
size_t promptClosingOf(const std::vector<Group>& groups, size_t opening) {
    if (groups.empty()) return 0;
    const std::string_view first = std::string_view(groups.front().prompt).substr(opening);
    std::string_view same = first;
    for (const Group& group : groups) {
        const std::string_view own = std::string_view(group.prompt).substr(opening);
        same.remove_prefix(same.rend() - std::mismatch(same.rbegin(), same.rend(), own.rbegin(), own.rend()).first);
    }
    const size_t start = same.find_first_of("<\n");
    return same.size() == first.size() || start == std::string_view::npos ? 0 : same.size() - start;
}

SamplePhrase phraseDot() {
    return {" · ", SampleTone::Faint};
}

}  // namespace

QColor sampleToneColor(const Colors& colors, SampleTone tone) {
    return std::array{colors.text, colors.faint, colors.good, colors.bad, colors.warning}.at(static_cast<size_t>(tone));
}

QString joinPhrases(const SamplePhrases& phrases) {
    QString text;
    for (const SamplePhrase& phrase : phrases) text += phrase.text;
    return text;
}

QString rewardWording(const std::optional<double>& value, bool failed) {
    if (failed) return "failed";
    return value ? formatFigure(*value) : "no value";
}

SamplePhrases sampleHeadline(const Sample& sample, bool evaluation) {
    using enum SampleTone;
    if (sample.failed()) return {{"A reward failed", Bad, true}};
    if (!sample.reward) return {{"No reward applied", Plain, true}};
    SamplePhrases phrases{{"Reward " + formatFigure(*sample.reward), Plain, true}};
    if (evaluation) return phrases;
    const SampleTone side = sample.advantage > 0 ? Good : Bad;
    phrases.push_back({"  advantage ", Faint});
    phrases.push_back({formatSigned(sample.advantage), sample.advantage == 0 ? Faint : side});
    return phrases;
}

SamplePhrases sampleFacts(const Sample& sample) {
    using enum SampleTone;
    SamplePhrases phrases;
    if (sample.verdict() != nullptr)
        phrases = {sample.right() ? SamplePhrase{"right", Good} : SamplePhrase{"wrong", Faint}, phraseDot()};
    phrases.push_back({counted(std::ssize(sample.tokens), "token"), Faint});
    if (sample.finish == FinishReason::Length) phrases.insert(phrases.end(), {phraseDot(), {"cut off", Warning}});
    return phrases;
}

SamplePhrases sampleScores(const Sample& sample, const std::vector<std::string>& rewardNames) {
    using enum SampleTone;
    SamplePhrases phrases;
    for (size_t i = 0; i < sample.scores.size(); ++i) {
        const Score& score = sample.scores[i];
        const QString reason = toQString(score.reason).trimmed();
        const QString value = rewardWording(score.value, score.failed);
        const bool saysMore = !reason.isEmpty() && reason != "returned " + value;
        phrases.push_back({oneLine(rewardNames.at(i)) + ": " + value, score.failed ? Bad : Plain});
        phrases.push_back({(saysMore ? " · " + reason : "") + '\n', score.failed ? Bad : Faint});
    }
    return phrases;
}

SamplePhrases groupFacts(const Group& group) {
    using enum SampleTone;
    GroupRewards rewards;
    int judged = 0;
    int right = 0;
    int failed = 0;
    for (const Sample& sample : group.samples) {
        rewards.push_back(sample.reward);
        judged += sample.verdict() != nullptr ? 1 : 0;
        right += sample.right() ? 1 : 0;
        failed += sample.failed() ? 1 : 0;
    }
    const Spread spread = Spread::of(rewards);
    const bool several = group.samples.size() > 1;
    SamplePhrases phrases{{"no reward", Faint}};
    if (spread.count > 0) phrases = {{several ? "mean " : "reward ", Faint}, {formatFigure(spread.mean)}};
    if (spread.deviation != 0) phrases.push_back({" ± " + formatFigure(spread.deviation), Faint});
    const auto add = [&](const QString& text, SampleTone tone) {
        phrases.insert(phrases.end(), {phraseDot(), {text, tone}});
    };
    const QString verdict = right > 0 ? "right" : "wrong";
    if (judged > 0) add(several ? QString("%1 of %2 right").arg(right).arg(judged) : verdict, right > 0 ? Good : Faint);
    if (failed > 0) add(QString::number(failed) + " failed", Bad);
    if (several && spread.deviation == 0) add("no signal", Warning);
    if (group.dropped) add("dropped", Warning);
    return phrases;
}

std::vector<int> orderOfSamples(const Group& group, SampleOrder order) {
    const auto rank = [&](int place) -> std::tuple<bool, double, double> {
        const Sample& sample = group.samples[place];
        const double sign = order == SampleOrder::Best || order == SampleOrder::Longest ? -1 : 1;
        if (order == SampleOrder::Longest || order == SampleOrder::Shortest)
            return {false, sign * static_cast<double>(sample.tokens.size()), 0};
        const double advantage = std::isnan(sample.advantage) ? 0 : sample.advantage;
        return {!sample.reward, sign * sample.reward.value_or(0), sign * advantage};
    };
    std::vector<int> places(group.samples.size());
    std::iota(places.begin(), places.end(), 0);
    if (order != SampleOrder::Sampled)
        std::stable_sort(places.begin(), places.end(), [&](int a, int b) { return rank(a) < rank(b); });
    return places;
}

StepGroups StepGroups::read(const std::filesystem::path& file, bool isEvaluation, const std::stop_token& stop) {
    StepGroups step{scanGroups(file, PerToken::Read, stop), isEvaluation};
    step.sharedOpening = promptOpeningOf(step.groups);
    step.sharedClosing = promptClosingOf(step.groups, step.sharedOpening);
    for (const Group& group : step.groups) {
        for (const Sample& sample : group.samples) step.hasKl = step.hasKl || !sample.kl.empty();
    }
    return step;
}

QString StepGroups::promptLine(const Group& group) const {
    const size_t length = group.prompt.size() - sharedOpening - sharedClosing;
    const QString own = oneLine(trimmed(std::string_view(group.prompt).substr(sharedOpening, length)));
    return (sharedOpening > 0 ? "… " : "") + own + (sharedClosing > 0 ? " …" : "");
}

}  // namespace cohort
