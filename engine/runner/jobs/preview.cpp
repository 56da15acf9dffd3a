#include "runner/jobs/jobs.h"
#include "runner/model_assets.h"
#include "runner/prompt_set.h"
#include "runner/source.h"

namespace cohort {

event::Finished runJob(const command::Preview& preview, const JobContext& context) {
    Project project = loadSource(preview.project);
    const Dataset data = openProjectData(project, Dataset::Use::Train, context);
    const ModelAssets assets(project.model, context);
    const auto limit = PromptLimit::of(project, assets.config().contextLimit);
    const Prompter prompter = makePrompter(project, assets.tokenizer());
    forEachUsableRow(data, prompter, limit, context, [&](const Row& row, const Prompt& prompt) {
        const Json answer = row.answer ? Json(*row.answer) : Json();
        context.send(event::Output{dumpJson({{"text", prompt.text}, {"tokens", prompt.tokens}, {"answer", answer}})});
        return true;
    });
    return {};
}

}  // namespace cohort
