#include "runner/prompt_set.h"

#include <QDate>

#include <algorithm>

#include "base/files.h"
#include "data/held_out.h"

namespace cohort {

Dataset openProjectData(Project& project, Dataset::Use use, const JobContext& context) {
    DataSettings& settings = project.data;
    Dataset data = Dataset::open(use == Dataset::Use::Train ? settings.train : settings.eval.value(), settings, use);
    for (const std::string& note : data.notes()) context.info(note);
    data.settleColumns(settings);
    if (settings.evalFraction > 0) {
        std::vector<bool> heldOut = heldOutRows(data, settings, context.stop);
        context.info(concat(data.name(), ": ", std::count(heldOut.begin(), heldOut.end(), true), " of ", data.size(),
                            " rows are held out for evaluation"));
        data.leaveOut(std::move(heldOut));
    }
    return data;
}

Prompter makePrompter(Project& project, const Tokenizer& tokenizer) {
    ModelSettings& model = project.model;
    PromptSettings settings{model.chatTemplate, "model.chat_template", project.data.systemPrompt, project.data.chat};
    if (const auto file = chatTemplateFile(model)) {
        settings.chatTemplate = readFile(*file);
        settings.chatTemplateName = file->string();
    }
    const auto& own = tokenizer.chatTemplate();
    if (!model.templateDate &&
        settings.chatTemplate.value_or(own ? own->text : "").find("strftime_now") != std::string::npos) {
        model.templateDate = QDate::currentDate().toString(Qt::ISODate).toStdString();
    }
    settings.date = model.templateDate.value_or("");
    settings.variables = model.templateVariables;
    return {tokenizer, std::move(settings)};
}

std::optional<PromptLimit> PromptLimit::of(const Project& project, std::optional<int64_t> contextLimit) {
    std::optional<PromptLimit> limit;
    if (project.data.maxPromptTokens) limit = {*project.data.maxPromptTokens, "data.max_prompt_tokens"};
    if (!contextLimit) return limit;
    const int64_t room = *contextLimit - project.rollout.maxTokens;
    if (room < 1) {
        throw badInput("rollout.max_tokens",
                       concat("leaves no room for a prompt in the model's ", *contextLimit, " positions"), "lower it");
    }
    if (!limit || room < limit->tokens)
        limit = {room, concat("the model's ", *contextLimit, " positions less rollout.max_tokens")};
    return limit;
}

void forEachUsableRow(const Dataset& data, const Prompter& prompter, const std::optional<PromptLimit>& limit,
                      const JobContext& context, const std::function<bool(const Row&, const Prompt&)>& use) {
    int64_t seen = 0;
    int64_t leftOut = 0;
    std::string firstLeftOut;
    bool more = true;
    for (int64_t index = 0; more && index < data.size(); ++index) {
        if (!data.includes(index)) continue;
        throwIfStopped(context.stop);
        ++seen;
        const Row row = data.row(index);
        const Prompt prompt = prompter.build(row.prompt, row.where);
        if (!limit || std::ssize(prompt.tokens) <= limit->tokens) {
            more = use(row, prompt);
        } else if (leftOut++ == 0) {
            firstLeftOut = concat(row.where, " has ", prompt.tokens.size());
        }
    }
    if (!limit || leftOut == 0) return;
    const std::string longer =
        concat("longer than ", limit->tokens, " tokens (", limit->reason, "; ", firstLeftOut, ")");
    if (leftOut == seen) throw badInput(data.name(), "every prompt is " + longer, "allow longer prompts");
    context.warn(concat(data.name(), ": ", leftOut, " of ", seen, " rows are left out, their prompts being ", longer));
}

}  // namespace cohort
