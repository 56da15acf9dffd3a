#include "ui/project/plan_card.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QMenu>
#include <QToolButton>

#include "base/error.h"
#include "runner/hub_access.h"
#include "ui/models/preferences.h"
#include "ui/project/form_state.h"
#include "ui/project/memory_bar.h"
#include "ui/widgets/passage_view.h"
#include "ui/widgets/theme.h"
#include "ui/workbench.h"

namespace cohort {
namespace {

constexpr int kPlanSampleGroups = 16;

QString planWord(const Json& value) {
    return toQString(value.is_string() ? value.get<std::string>() : dumpJson(value));
}

QString planBytes(const Json& bytes) {
    return toQString(formatBytes(bytes.get<int64_t>()));
}

Passage planFindingPassage(const Json& finding) {
    QStringList places;
    for (const Json& place : finding.at("places")) places << planWord(place);
    return {planWord(finding.at("data")) + ": " + planWord(finding.at("count")) + " of " +
                planWord(finding.at("checked")) + " rows " + planWord(finding.at("problem")),
            "Remedy: " + planWord(finding.at("remedy")), places.join("; ")};
}

Passage planSamplePassage(const Json& sample, bool stale) {
    const auto count = [&](const char* key) { return planWord(sample.at(key)); };
    return {"Sampled: " + count("with_signal") + " of " + count("groups") + " groups carry signal" +
                (stale ? " (before the last edits)" : ""),
            sample.at("remedy").is_null() ? QString() : "Few do, since " + count("remedy") + '.',
            "Groups all right: " + count("all_right") + ", all wrong: " + count("all_wrong") + ". Of " +
                count("samples") + " samples, cut off: " + count("truncated") +
                ", with no reward: " + count("left_out") + '.'};
}

Passage planChoicesPassage(const Json& plan) {
    QStringList settings;
    for (const auto& item : plan.at("settings").items())
        settings << toQString(item.key()) + '=' + planWord(item.value());
    const auto number = [&](const char* key) {
        return QLocale(QLocale::English).toString(plan.at(key).get<qlonglong>());
    };
    return {"What the run would use",
            number("parameters") + " parameters, " + number("trained_parameters") + " trained; prompts of up to " +
                number("longest_prompt_tokens") + " tokens",
            settings.join(", ")};
}

}  // namespace

PlanCard::PlanCard(Workbench& bench, ProjectEdits& edits)
    : CheckCard("projectPlan", "Plan", "The check failed"),
      bench_(bench),
      edits_(edits),
      check_(makeAction(this, {"checkProject",
                               "C&heck the Project",
                               "Check",
                               {},
                               Glyph::Reload,
                               "Check the data and plan the memory again. Fetches what that needs, but no weights"})),
      sampleAction_(makeAction(this, {"sampleProject",
                                      "Sample for Si&gnal",
                                      "Sample",
                                      {},
                                      Glyph::Dice,
                                      "Load the model and sample 16 groups, to see how many would teach it anything"})),
      memory_(new QWidget),
      verdict_(new PlainLabel),
      bar_(new MemoryBar),
      remedyRow_(new QWidget),
      remedies_(new QComboBox),
      findings_(new PassageView) {
    header().addWidget(actionButton(check_, false));
    header().addWidget(actionButton(sampleAction_));
    bench.actions.runMenu->addActions({check_, sampleAction_});

    QAction* apply =
        makeAction(this, {"applyRemedy", "Apply", "Apply", {}, {}, "Write these settings into the project"});
    remedies_->setObjectName("memoryRemedies");
    remedies_->setAccessibleName("Settings with which it would fit");
    remedies_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    auto* remedy = new QHBoxLayout(remedyRow_);
    remedy->setContentsMargins({});
    remedy->addWidget(new PlainLabel("It would with"));
    remedy->addWidget(remedies_, 1);
    remedy->addWidget(actionButton(apply));
    verdict_->setObjectName("memoryVerdict");
    verdict_->setWordWrap(true);
    auto* memory = new QVBoxLayout(memory_);
    memory->setContentsMargins(0, 0, 0, 6);
    memory->setSpacing(3);
    memory->addWidget(verdict_);
    memory->addWidget(bar_);
    memory->addWidget(remedyRow_);
    findings_->setObjectName("preflight");
    findings_->setAccessibleName("The preflight's findings");
    findings_->document()->setDocumentMargin(0);
    findings_->setMinimumHeight(2 * fontMetrics().height());
    findings_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    body().addWidget(memory_);
    body().addWidget(findings_, 1);

    connect(check_, &QAction::triggered, this, [this] {
        bench_.show(Page::Project);
        bench_.whenTrusted(bench_.project.source(), [this] { plan(true); });
    });
    connect(sampleAction_, &QAction::triggered, this, &PlanCard::sample);
    connect(apply, &QAction::triggered, this, &PlanCard::applyRemedy);
    connect(&cancelAction(), &QAction::triggered, this, [this] {
        if (!planning_.busy()) return bench_.jobs.cancel(sampleJob_);
        hold_ = Hold::Cancelled;
        planning_.cancel();
    });
    connect(&planning_, &Task::changed, this, &PlanCard::refresh);
    connect(&planning_, &Task::reported, this, [this](const Event& report) {
        const auto* message = std::get_if<event::Message>(&report);
        if (message == nullptr || message->level != event::Message::Level::Warning) return;
        // Overlong rows are a finding too.
        if (message->text.find(" rows are left out, ") == std::string::npos) heard_ << toQString(message->text);
    });
    connect(&bench.project, &ProjectModel::changed, this, &PlanCard::refresh);
    connect(&bench.jobs, &JobQueue::reported, this, &PlanCard::hearJob);
    connect(&bench.jobs, &JobQueue::changed, this, [this] {
        if (sampleJob_ != 0) refresh();
        if (hold_ == Hold::Job && !bench_.jobs.state().busy() && isVisible()) follow();
    });
    connect(&bench.jobs, &JobQueue::startedAtOnce, this, [this] {
        // The job reads the same rows, and should have the cores.
        if (!planning_.busy()) return;
        forget();
        hold_ = Hold::Job;
        planning_.cancel();
    });
    clear();
}

std::string PlanCard::planDigest(const Project& project) {
    return digestOf(project, {"seed", "model.", "lora.", "data.", "rollout.", "rewards.", "objective.", "run.device",
                              "run.threads", "run.micro_batch_tokens", "run.cache_tokens", "run.memory_limit",
                              "run.workers", "run.zero_stage", "run.offload_"});
}

void PlanCard::clear() {
    forget();
    hold_ = Hold::None;
    plan_ = sample_ = Json();
    problem_.clear();
    planning_.cancel();
    if (sampleJob_ != 0) bench_.jobs.cancel(std::exchange(sampleJob_, 0));
    showPlan();
}

void PlanCard::follow() {
    const ProjectModel& project = bench_.project;
    if (!project.project()) return;
    if (planDigest(*project.project()) == digest_) return refresh();
    const bool trusted = isTrusted(project.file(), *project.project());
    if (trusted && !bench_.jobs.state().busy()) return plan(false);
    forget();
    hold_ = trusted ? Hold::Job : Hold::Trust;
    planning_.cancel();
    showPlan();
}

void PlanCard::plan(bool mayDownload) {
    const ProjectModel& project = bench_.project;
    if (!project.project() || !isTrusted(project.file(), *project.project())) return;
    digest_ = planDigest(*project.project());
    hold_ = Hold::None;
    heard_.clear();
    problem_.clear();
    planning_.start(
        [source = project.source(), mayDownload](const JobContext& context) {
            Json result;
            JobContext collecting = context;
            collecting.send = [&](Event report) {
                if (const auto* output = std::get_if<event::Output>(&report)) result = Json::parse(output->line);
                context.send(std::move(report));
            };
            const auto work = [&] { execute(command::Plan{source, true}, collecting); };
            mayDownload ? work() : static_cast<void>(withoutDownloads(work));
            return result;
        },
        [this, mayDownload](Json result) {
            plan_ = std::move(result);
            warnings_ = heard_;
            if (plan_.is_null()) hold_ = Hold::Download;
            showPlan();
            if (mayDownload) Q_EMIT fetched();
        });
}

void PlanCard::sample() {
    const ProjectModel& project = bench_.project;
    if (!project.project()) return;
    bench_.show(Page::Project);
    bench_.whenTrusted(project.source(), [this, source = project.source(), name = project.name(),
                                          digest = planDigest(*project.project())] {
        sample_ = Json();
        sampleDigest_ = digest;
        problem_.clear();
        sampleJob_ = bench_.jobs.add("Sample " + name, command::Plan{source, true, kPlanSampleGroups});
        showPlan();
    });
}

void PlanCard::hearJob(JobId id, const Event& report) {
    if (id != sampleJob_) return;
    if (const auto* output = std::get_if<event::Output>(&report)) {
        const Json result = Json::parse(output->line, nullptr, false);
        if (result.is_object()) sample_ = result.value("sample", Json());
    } else if (const auto* finished = std::get_if<event::Finished>(&report)) {
        sampleJob_ = 0;
        problem_ = problemOf(*finished);
        showPlan();
        // It has fetched what it needed, and the project is trusted now.
        if (!sample_.is_null() && hold_ != Hold::None) Q_EMIT fetched();
    }
}

void PlanCard::applyRemedy() {
    try {
        edits_.apply([this](std::string text) {
            for (const QString& setting : remedies_->currentData().toStringList())
                text = withAssignment(text, setting.toStdString());
            return text;
        });
    } catch (const Error& error) {
        problem_ = QString::fromUtf8(error.what());
        refresh();
    }
}

void PlanCard::showPlan() {
    const auto& project = bench_.project.project();
    Passages passages;
    if (!sample_.is_null())
        passages.push_back(planSamplePassage(sample_, !project || planDigest(*project) != sampleDigest_));
    memory_->setVisible(!plan_.is_null());
    if (!plan_.is_null()) {
        const bool fits = plan_.at("fits").get<bool>();
        const bool limited = project && project->run.memoryLimit;
        const Json& chosen = plan_.at("settings");
        QString verdict = (fits ? "It fits: " : "It does not fit: ") + planBytes(plan_.at("peak_bytes")) +
                          " at its peak (" + planWord(plan_.at("peak_phase")) + "), of " +
                          planBytes(plan_.at("limit_bytes")) + (limited ? " allowed on " : " free on ") +
                          planWord(chosen.at("run.device"));
        if (const int workers = chosen.value("run.workers", 1); workers > 1)
            verdict += QString(", for each of %1 workers").arg(workers);
        if (plan_.value("offloaded_bytes", int64_t{0}) > 0)
            verdict += ", and " + planBytes(plan_.at("offloaded_bytes")) + " of CPU memory";
        verdict_->setText(verdict);
        verdict_->setFont(scaledFont(1, fits ? QFont::Normal : QFont::Bold));
        std::vector<MemoryBar::Part> parts;
        for (const auto& part : plan_.at("parts").items()) {
            if (part.value() != 0) parts.push_back({toQString(part.key()), part.value().get<int64_t>()});
        }
        bar_->setPlan(std::move(parts), plan_.at("limit_bytes").get<int64_t>());
        remedies_->clear();
        for (const Json& remedy : plan_.at("remedies")) {
            QStringList settings;
            for (const Json& setting : remedy.at("set")) settings << planWord(setting);
            remedies_->addItem(settings.join(", ") + " (" + planBytes(remedy.at("peak_bytes")) + ')', settings);
        }
        remedyRow_->setVisible(remedies_->count() > 0);
        if (!fits && remedies_->count() == 0)
            passages.push_back({"No setting would make it fit", "Choose a smaller model."});

        const Json& findings = plan_.at("data").at("findings");
        for (const Json& finding : findings) passages.push_back(planFindingPassage(finding));
        if (findings.empty()) passages.push_back({"The preflight found nothing wrong with the data"});
        if (!warnings_.isEmpty()) passages.push_back({"The run would warn", {}, warnings_.join('\n')});
        passages.push_back(planChoicesPassage(plan_));
    }
    findings_->setPassages(std::move(passages));
    refresh();
}

void PlanCard::refresh() {
    const ProjectModel& project = bench_.project;
    const bool failed = !digest_.empty() && !planning_.error().isEmpty();
    if (failed && !plan_.is_null()) {
        plan_ = Json();
        return showPlan();
    }
    showFailure(failed ? planning_.error() : problem_);
    const QString obstacle = project.project()  ? ""
                             : project.isOpen() ? "The project has an error"
                                                : "Open a project first";
    enableUnless(check_, obstacle);
    enableUnless(sampleAction_, obstacle.isEmpty() && sampleJob_ != 0 ? "A sample is on its way" : obstacle);

    const JobState& job = bench_.jobs.state();
    const event::Activity sampling = job.job.id == sampleJob_ ? job.activity : event::Activity{"Waiting in the queue"};
    QString summary;
    if (!plan_.is_null()) {
        const Json& rows = plan_.at("data");
        summary = counted(rows.at("train_rows").get<int64_t>(), "row") + " to train on, " +
                  planWord(rows.at("eval_rows")) + " to evaluate on";
    }
    showStatus(summary, planning_.busy() ? &planning_.activity() : sampleJob_ != 0 ? &sampling : nullptr);

    const bool stale = !project.project() || hold_ != Hold::None;
    memory_->setEnabled(!stale);
    const QString shown = plan_.is_null() ? "" : " This plan is from before the last edits.";
    check_->setIconText(hold_ == Hold::Trust      ? "Trust and Check"
                        : hold_ == Hold::Download ? "Download and Check"
                                                  : "Check Now");
    if (!project.project()) return showNotice("The plan waits until the project has no errors." + shown);
    switch (hold_) {
        case Hold::None:
            return showNotice({});
        case Hold::Trust:
            return showNotice("Checking would run this project's code or reach its server." + shown, check_);
        case Hold::Job:
            return showNotice("Checking waits while a job runs, so as not to slow it." + shown, check_);
        case Hold::Download:
            return showNotice("Checking needs the data and the tokenizer, but no weights.", check_);
        case Hold::Cancelled:
            return showNotice("The check was cancelled." + shown, check_);
    }
}

}  // namespace cohort
