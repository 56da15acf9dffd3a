#include "records/analysis/sample_search.h"

#include <chrono>
#include <utility>

#include "core/base/error.h"
#include "core/base/utf8.h"
#include "inputs/text/messages.h"
#include "inputs/text/regex.h"
#include "records/run/group_scan.h"

namespace cohort {
namespace {
namespace sample_search {

std::optional<Regex> patternOf(const SampleQuery& query) {
    constexpr const char* kWhere = "search";
    if (query.text.empty()) return {};
    std::string pattern;
    for (const char c : query.text) {
        if (!query.regex && std::string_view("\\^$.|?*+()[]{}").find(c) != std::string_view::npos) pattern += '\\';
        pattern += c;
    }
    // Compile the pattern without flags first, so that an error quotes what the user typed.
    const Regex exact(pattern, kWhere);
    return query.matchCase ? exact : Regex("(?i)" + pattern, kWhere);
}

/// The files to search, as pairs of (step, whether the file is an evaluation).
std::vector<std::pair<int64_t, bool>> filesOf(const RunLayout& run, const SampleQuery& query) {
    std::vector<std::pair<int64_t, bool>> files;
    for (const bool evaluation : {false, true}) {
        if (!(evaluation ? query.heldOut : query.training)) continue;
        for (const auto& entry : RunLayout::stepsIn(evaluation ? run.evals() : run.rollouts(), ".jsonl")) {
            const int64_t step = entry.first;
            if (step >= query.firstStep.value_or(step) && step <= query.lastStep.value_or(step))
                files.emplace_back(step, evaluation);
        }
    }
    std::sort(files.begin(), files.end());
    return files;
}

std::optional<bool> correctnessOf(const Sample& sample) {
    return sample.correctnessScore() != nullptr ? sample.correctnessScore()->right : std::nullopt;
}

bool passesFilters(const Sample& sample, const SampleQuery& query) {
    if (query.minReward && !(sample.reward && *sample.reward >= *query.minReward)) return false;
    if (query.maxReward && !(sample.reward && *sample.reward <= *query.maxReward)) return false;
    if (query.right && correctnessOf(sample) != query.right) return false;
    if (query.cutOff && (sample.finish == FinishReason::Length) != *query.cutOff) return false;
    if (query.tool.empty() && (!query.failedOnly || sample.failed())) return true;
    return sample.episode && std::ranges::any_of(sample.episode->messages, [&](const Json& message) {
               return message.at("role") == "tool" && (query.tool.empty() || message.value("name", "") == query.tool) &&
                      (!query.failedOnly || message.contains("error"));
           });
}

struct Found {
    SampleHit::Field field;
    std::string text;
    Match match;
};

std::optional<Found> findText(const Regex& pattern, const Sample& sample, const SampleQuery& query) {
    if (const auto match = query.inCompletion ? pattern.search(sample.text) : std::nullopt)
        return Found{SampleHit::Field::Completion, sample.text, *match};
    for (size_t i = 0; sample.episode && query.inCompletion && i < sample.episode->messages.size(); ++i) {
        const std::string text = messageText(sample.episode->messages[i]);
        if (const auto match = pattern.search(text)) return Found{SampleHit::Field::Completion, text, *match};
    }
    for (const Score& score : sample.scores) {
        if (const auto match = query.inReasons ? pattern.search(score.reason) : std::nullopt)
            return Found{SampleHit::Field::Reason, score.reason, *match};
    }
    return {};
}

void quote(const Found& found, SampleHit& hit) {
    constexpr size_t kLeadBytes = 24;
    constexpr size_t kExcerptBytes = 240;
    const std::string_view text = found.text;
    const size_t begin = unicode::characterStart(text, found.match.begin - std::min(found.match.begin, kLeadBytes));
    const size_t end = unicode::characterStart(text, begin + kExcerptBytes);
    hit.field = found.field;
    hit.excerpt =
        (begin > 0 ? "…" : "") + std::string(text.substr(begin, end - begin)) + (end < text.size() ? "…" : "");
    hit.matched = text.substr(found.match.begin, std::min(found.match.end, end) - found.match.begin);
}

/// Calls `onHit` for each hit in the group. The caller fills in the step and the group's index.
template <typename OnHit>
void searchGroup(const Group& group, const SampleQuery& query, const std::optional<Regex>& pattern,
                 const OnHit& onHit) {
    if (group.row != query.row.value_or(group.row)) return;
    const auto inPrompt = pattern && query.inPrompt ? pattern->search(group.prompt) : std::nullopt;
    for (size_t index = 0; index < group.samples.size(); ++index) {
        const Sample& sample = group.samples[index];
        if (!passesFilters(sample, query)) continue;
        auto found = pattern ? findText(*pattern, sample, query) : Found{SampleHit::Field::Completion, sample.text};
        if (!found && inPrompt) found = Found{SampleHit::Field::Prompt, group.prompt, *inPrompt};
        if (!found) continue;
        SampleHit hit{.sample = static_cast<int>(index),
                      .row = group.row,
                      .reward = sample.reward,
                      .right = correctnessOf(sample),
                      .cutOff = sample.finish == FinishReason::Length,
                      .failed = sample.failed(),
                      .tokens = sample.sampledCount()};
        quote(*found, hit);
        onHit(std::move(hit));
    }
}

}  // namespace sample_search
}  // namespace

SearchProgress searchSamples(const RunLayout& run, const SampleQuery& query, const OnSampleHits& onHits,
                             const std::stop_token& stop) {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds kReportInterval(100);
    const std::optional<Regex> pattern = sample_search::patternOf(query);
    const auto files = sample_search::filesOf(run, query);
    SearchProgress progress{.files = std::ssize(files)};
    std::vector<SampleHit> pending;
    Clock::time_point lastReport;
    for (const auto& file : files) {
        const bool evaluation = file.second;
        progress.step = file.first;
        RecordedGroups recorded;
        try {
            recorded = scanGroups(evaluation ? run.eval(file.first) : run.rollout(file.first), PerToken::Skip, stop);
        } catch (const Error& error) {
            if (progress.damagedFiles++ == 0) progress.firstDamage = error.what();
        }
        for (size_t group = 0; group < recorded.groups.size() && !progress.capped; ++group) {
            throwIfStopped(stop);
            sample_search::searchGroup(recorded.groups[group], query, pattern, [&](SampleHit hit) {
                progress.capped = std::cmp_equal(progress.hits, query.maxHits);
                if (progress.capped) return;
                hit.step = progress.step;
                hit.evaluation = evaluation;
                hit.group = static_cast<int>(group);
                pending.push_back(std::move(hit));
                ++progress.hits;
            });
        }
        ++progress.filesDone;
        if (progress.capped) break;
        if (Clock::now() - lastReport < kReportInterval) continue;
        onHits(std::exchange(pending, {}), progress);
        lastReport = Clock::now();
    }
    onHits(std::move(pending), progress);
    return progress;
}

}  // namespace cohort
