#include "records/run/history.h"

#include <limits>

#include "records/run/run_files.h"
#include "records/run/tensorboard.h"

namespace cohort {
namespace {

std::filesystem::path eventsFile(const RunLayout& run) {
    return run.folder / "events.out.tfevents.0.cohort";
}

double metricOr(const Metrics& metrics, const char* name, double fallback) {
    const auto found = metrics.find(name);
    return found == metrics.end() ? fallback : found->second;
}

}  // namespace

History History::read(const RunLayout& run) {
    return {readMetrics(run.metrics()), readTrace(run.trace())};
}

History History::recover(const RunLayout& run, int64_t step, std::set<int64_t>& lost) {
    History history{readMetrics(run.metrics(), OnDamage::Skip), readTrace(run.trace(), OnDamage::Skip)};
    const auto fill = [&](auto& steps) {
        steps.erase(steps.upper_bound(step), steps.end());
        for (int64_t number = 1; number <= step; ++number) {
            if (steps.try_emplace(number).second) lost.insert(number);
        }
    };
    fill(history.metrics.steps);
    fill(history.trace.steps);
    return history;
}

std::optional<std::filesystem::path> History::setAsideAfter(const RunLayout& run, int64_t step) const {
    // A killed run leaves the rollout of at most one unfinished step.
    const auto rollouts = RunLayout::stepsIn(run.rollouts(), ".jsonl");
    const bool laterRollouts = rollouts.upper_bound(step + 1) != rollouts.end();
    if (!metrics.damage && !trace.damage && metrics.lastStep() <= step && !laterRollouts) return std::nullopt;

    std::filesystem::path aside;
    for (int copy = 1; aside.empty() || std::filesystem::exists(std::filesystem::symlink_status(aside)); ++copy)
        aside = run.folder / concat("set-aside-", copy);
    createFolders(aside);
    for (const auto& file : {run.metrics(), run.trace()}) {
        if (std::filesystem::exists(file)) writeFileAtomically(aside / file.filename(), readFile(file));
    }
    for (const auto& folder : {run.rollouts(), run.evals()}) {
        for (const auto& [number, file] : RunLayout::stepsIn(folder, ".jsonl")) {
            if (number <= step) continue;
            createFolders(aside / folder.filename());
            renameDurably(file, aside / folder.filename() / file.filename());
        }
    }
    return aside;
}

void History::writeUpTo(const RunLayout& run, int64_t step) const {
    std::string metricsText;
    std::string traceText;
    std::string findingsText;
    FindingDetector detector;
    std::string events = tensorboardHeader();
    double seconds = 0;
    for (const auto& [number, values] : metrics.steps) {
        if (number > step) break;
        metricsText += metricsLine(number, values);
        if (number > 0) traceText += traceLine(number, trace.steps.at(number));
        for (const Finding& finding : detector.add(number, values)) findingsText += finding.line();
        events += tensorboardRecord(number, seconds += metricOr(values, "step_time", 0), values);
    }
    writeFileAtomically(run.metrics(), metricsText);
    writeFileAtomically(run.trace(), traceText);
    writeFileAtomically(run.findings(), findingsText);
    writeFileAtomically(eventsFile(run), events);
    for (const auto& folder : {run.rollouts(), run.evals()}) {
        for (const auto& [number, file] : RunLayout::stepsIn(folder, ".jsonl")) {
            if (number > step) std::filesystem::remove(file);
        }
    }
}

void History::copyUpTo(const RunLayout& from, const RunLayout& to, int64_t step, int64_t copiedUpTo) const {
    for (const auto& folder : {from.rollouts(), from.evals()}) {
        const std::filesystem::path copies = to.folder / folder.filename();
        const auto there = RunLayout::stepsIn(copies, ".jsonl");
        for (const auto& [number, file] : RunLayout::stepsIn(folder, ".jsonl")) {
            if (number > step || (number <= copiedUpTo && there.contains(number))) continue;
            createFolders(copies);
            writeFileAtomically(copies / file.filename(), readRunFile(file, kMaxRunRecordBytes));
        }
    }
    writeUpTo(to, step);
}

HistoryWriter::HistoryWriter(RunLayout run, const History& history, int64_t step, std::vector<std::string> rewardNames)
    : run_(std::move(run)), rewardNames_(std::move(rewardNames)) {
    for (const auto& folder : {run_.folder, run_.rollouts(), run_.evals()}) removePartials(folder);
    createFolders(run_.rollouts());
    open(history, step);
}

void HistoryWriter::open(const History& history, int64_t step) {
    history.writeUpTo(run_, step);
    metrics_.emplace(run_.metrics(), File::Mode::Append);
    trace_.emplace(run_.trace(), File::Mode::Append);
    events_.emplace(eventsFile(run_), File::Mode::Append);
    findings_.emplace(run_.findings(), File::Mode::Append);
    detector_ = {};
    seconds_ = 0;
    for (const auto& [number, metrics] : history.metrics.steps) {
        if (number > step) break;
        note(number, metrics);
        detector_.add(number, metrics);
    }
}

void HistoryWriter::note(int64_t step, const Metrics& metrics) {
    seconds_ += metricOr(metrics, "step_time", 0);
    if (metrics.contains("eval_time")) {
        heldOut_[step] = metricOr(metrics, "eval_reward", -std::numeric_limits<double>::infinity());
    }
}

std::vector<Finding> HistoryWriter::addStep(const StepReport& report, const std::optional<Evaluation>& evaluation) {
    if (report.sampled) writeFileAtomically(run_.rollout(report.step), groupLines(*report.sampled, rewardNames_));
    if (evaluation) writeEvaluation(report.step, *evaluation);
    note(report.step, report.metrics);
    trace_->write(traceLine(report.step, report.trace));
    events_->write(tensorboardRecord(report.step, seconds_, report.metrics));
    std::vector<Finding> findings = detector_.add(report.step, report.metrics);
    for (const Finding& finding : findings) findings_->write(finding.line());
    metrics_->write(metricsLine(report.step, report.metrics));
    return findings;
}

Metrics HistoryWriter::addEvaluation(int64_t step, const Evaluation& evaluation) {
    writeEvaluation(step, evaluation);
    History history = History::read(run_);
    Metrics& metrics = history.metrics.steps[step];
    metrics.insert(evaluation.metrics.begin(), evaluation.metrics.end());
    open(history, step);
    return metrics;
}

void HistoryWriter::writeEvaluation(int64_t step, const Evaluation& evaluation) const {
    if (!evaluation.groups) return;
    createFolders(run_.evals());
    writeFileAtomically(run_.eval(step), groupLines(*evaluation.groups, rewardNames_));
}

void HistoryWriter::sync() {
    trace_->sync();
    metrics_->sync();
}

}  // namespace cohort
