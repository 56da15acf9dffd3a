#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "data/dataset.h"
#include "project/project.h"
#include "runner/runner.h"
#include "text/prompter.h"

namespace cohort {

/// Opens the project's training or evaluation data, and says what was assumed about it. Also replaces `auto` in
/// the columns, so the first file that is opened chooses for both. Training data leaves out its held-out fraction.
/// A hub dataset is pinned by its commit.
Dataset openProjectData(Project& project, Dataset::Use use, const JobContext& context);

/// How many threads read rows.
int threadsForData(const Project& project);

/// Also replaces `auto` in the project's template date, if the template asks for the date.
Prompter makePrompter(Project& project, const Tokenizer& tokenizer);

/// The longest prompt that is used, and the setting behind that.
struct PromptLimit {
    int64_t tokens = 0;
    std::string reason;

    /// `contextLimit` is the model's, which the completion has to fit in too.
    static std::optional<PromptLimit> of(const Project& project, std::optional<int64_t> contextLimit);
};

/// The rows that are left out because their prompts pass the limit.
struct OverlongRows {
    int64_t count = 0;
    int64_t seen = 0;                ///< Those that fit, too.
    std::vector<std::string> first;  ///< `train.jsonl:14 has 40`

    void add(const std::string& where, int64_t tokens);

    /// Warns if there are any, and throws bad input if no other is left.
    void report(const Dataset& data, const std::optional<PromptLimit>& limit, const JobContext& context) const;
};

/// How many places a finding names.
inline constexpr size_t kPlacesNamed = 5;

/// Builds every row's prompt, so that a bad row shows now and not hours into a run, and calls `use` on those that fit.
/// The others are left out and counted in a warning: a prompt is never cut. Stops early if `use` returns false.
void forEachUsableRow(const Dataset& data, const Prompter& prompter, const std::optional<PromptLimit>& limit,
                      const JobContext& context, const std::function<bool(const Row&, const Prompt&)>& use);

}  // namespace cohort
