#include "records/run/layout.h"
#include "workflow/commands/run_job.h"
#include "workflow/session/live_episodes.h"
#include "workflow/setup/data/project_data.h"
#include "workflow/setup/data/prompt_limit.h"
#include "workflow/setup/data/warm_start_data.h"
#include "workflow/setup/model/model_assets.h"
#include "workflow/setup/source.h"
#include "workflow/setup/trust.h"

namespace cohort {
namespace {

void requireAnswersIn(const Dataset& data, const std::string& answerColumn) {
    constexpr int64_t kRowsSearched = 1000;
    for (int64_t index = 0; index < std::min(data.size(), kRowsSearched); ++index) {
        if (const Row row = data.row(index); row.answer || row.columns.contains(answerColumn)) return;
    }
    throw missingColumn(data.row(0), answerColumn, "correct data.answer_column");
}

}  // namespace

event::Finished runJob(const command::Preview& preview, const JobContext& context) {
    checkRunInputs(preview.project, context, {"model.", "data.train"});
    Project project = loadSource(preview.project);
    // A run records the default name even if its data has no answers.
    const bool namesAnswer =
        !project.data.autoAnswerColumn && !RunLayout{projectFileOf(preview.project.path).parent_path()}.exists();
    const Dataset data = openProjectData(project, Dataset::Use::Train, context);
    if (namesAnswer) requireAnswersIn(data, project.data.answerColumn);
    const ModelAssets assets(project, context);
    const auto limit = PromptLimit::of(project, assets.config().contextLimit);
    const Tokenizer tokenizer = assets.tokenizer();
    const Prompter prompter = makePrompter(project, tokenizer);
    requireTrustedRun(preview.project, Executes::Episodes);
    std::optional<EpisodeRunner> episodes;
    if (auto environment = openProjectEnvironment(project, context))
        episodes.emplace(std::move(environment), project, tokenizer, prompter, assets.config().contextLimit);
    std::optional<ExampleSet> examples;
    if (project.warmStart.exists() && !project.hasOwnExamples()) examples.emplace(data, project, prompter);
    OverlongRows overlong;
    for (int64_t index = 0; index < data.size(); ++index) {
        if (!data.includes(index)) continue;
        throwIfStopped(context.stop);
        ++overlong.seen;
        const Row row = data.row(index);
        Prompt prompt = prompter.build(row.prompt, row.where, row.tools);
        if (limit && std::ssize(prompt.tokens) > limit->tokens) {
            overlong.add(row.where, std::ssize(prompt.tokens));
            continue;
        }
        if (episodes) {
            const auto opening =
                episodes->open(row, episodeSeed(RandomKey(project.seed, Purpose::Episode), index), context.stop);
            if (opening.failure) context.warn(opening.failure->what());
            prompt = opening.prompt;
        }
        const Json answer = row.answer ? Json(*row.answer) : Json();
        Json line{{"text", prompt.text}, {"tokens", prompt.tokens}, {"answer", answer}};
        if (examples) line["completion"] = examples->completionOf(row);
        context.send(event::Output{dumpJson(line)});
    }
    overlong.report(data, limit, context);
    return {};
}

}  // namespace cohort
