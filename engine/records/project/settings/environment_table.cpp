// The settings table's rows for the environment.
#include "records/project/settings/environment_table.h"

#include <QUrl>

#include "core/base/error.h"
#include "inputs/data/tasks/builtin_tasks.h"
#include "records/project/settings/conditions.h"
#include "records/project/yaml/yaml_edit.h"

namespace cohort {
namespace {

void checkServerUrl(const YamlNode& value, const std::string& key) {
    const QUrl url(QString::fromStdString(value.text), QUrl::StrictMode);
    // The value may hold a secret, so it is not shown.
    if (!url.userInfo().isEmpty() || url.hasQuery())
        throw badInput(value.where, key + " cannot hold a password or a query, since runs record it", "leave that out");
    if ((QStringList{"ws", "wss", "http", "https"}.contains(url.scheme()) && !url.host().isEmpty())) return;
    throw badInput(value.where, key + " cannot be " + inQuotes(value.text),
                   "use an address such as ws://localhost:8000");
}

}  // namespace

// clang-format off
std::vector<Setting> environmentRows(EnvironmentSettings& environment) {
    return {
        {.key = "environment.type", .field = &environment.type,
         .help = "What answers the model between its turns: see [Train an agent](../guides/agents.md).",
         .choices = {"none", "python", "gym", "openenv", "mcp", "builtin"}, .label = "Environment", .basic = true},
        {.key = "environment.file", .field = &environment.file, .help = "The Python file.", .location = Location::Path,
         .basic = true, .activeIf = {when::kEnvironmentInPython}},
        {.key = "environment.tools", .field = &environment.tools,
         .help = "Functions in that file that the model can call.", .basic = true, .activeIf = {when::kPythonTools}},
        {.key = "environment.factory", .field = &environment.factory,
         .help = "A class or function in that file that makes an environment.", .emptyIsNull = true,
         .otherNames = {"environment_factory"}, .basic = true, .activeIf = {when::kEnvironmentInPython}},
        {.key = "environment.id", .field = &environment.id,
         .help = "The id of a Gymnasium, GEM or TextArena environment.", .emptyIsNull = true,
         .label = "Environment id", .basic = true, .activeIf = {when::kGym}},
        {.key = "environment.url", .field = &environment.url, .help = "The OpenEnv server.", .emptyIsNull = true,
         .check = checkServerUrl, .label = "URL", .basic = true, .activeIf = {when::kOpenEnv}},
        {.key = "environment.command", .field = &environment.command,
         .help = "The MCP server's program and its arguments.", .basic = true, .activeIf = {when::kMcp}},
        {.key = "environment.name", .field = &environment.name, .help = "The built-in game.",
         .choices = builtinEnvironments(), .label = "Game", .basic = true, .activeIf = {when::kBuiltinGame}},
        {.key = "environment.max_turns", .field = &environment.maxTurns,
         .help = "The model's turns in an episode. The tool calls of the last are not run.", .range = kFromOne,
         .otherNames = {"max_tool_calling_iterations"}, .basic = true, .activeIf = {when::kEnvironment}},
        {.key = "environment.max_result_tokens", .field = &environment.maxResultTokens,
         .help = "The most tokens that may follow one turn. More count as a failure.", .range = kFromOne,
         .activeIf = {when::kEnvironment}},
        {.key = "environment.on_error", .field = &environment.onError,
         .help = "If it [fails](../guides/agents.md#failures): stop the run, or skip the affected samples.",
         .choices = {"stop", "skip"}, .activeIf = {when::kEnvironment}},
        {.key = "environment.timeout", .field = &environment.timeout, .help = "Seconds that one call may take.",
         .range = kAboveZero, .activeIf = {when::kOutsideEnvironment}},
        {.key = "environment.max_concurrent", .field = &environment.maxConcurrent,
         .help = "The most episodes that are open at once, on all workers together. `auto`: an OpenEnv server's "
                 "limit, else 256 for each worker.",
         .range = {1, 4096}, .emptyIsAuto = true, .activeIf = {when::kEnvironment}},
        {.key = "environment.python", .field = &environment.python,
         .help = "The interpreter. A name without a slash is looked up on `PATH`.", .location = Location::Program,
         .activeIf = {when::kEnvironmentInPython}},
        {.key = "environment.working_folder", .field = &environment.workingFolder,
         .help = "The folder that it runs in.", .location = Location::Path, .defaultText = "the project's folder",
         .activeIf = {when::kEnvironmentProcess}},
        {.key = "environment.original_file", .field = &environment.originalFile,
         .help = "Where `file` was copied from, if it is a run's copy.", .location = Location::Path,
         .activeIf = {when::kEnvironmentInPython}},
    };
}
// clang-format on

void finalizeEnvironment(Project& project, const YamlNode& root, const std::filesystem::path& folder,
                         const std::function<void(const Error&)>& refuse) {
    EnvironmentSettings& environment = project.environment;
    if (!environment.exists()) {
        if (std::ranges::count(project.rewards, "environment", &RewardSettings::type) == 0) return;
        return refuse(badInput(root.find("rewards")->where, "a reward has the type environment, but there is none",
                               "set environment.type, or remove the reward"));
    }
    if (when::kEnvironmentProcess.holds(project) && environment.workingFolder.empty())
        environment.workingFolder = folder;
    DataSettings& data = project.data;
    data.promptIsOptional = environment.type != "mcp" && (environment.type != "python" || !environment.factory.empty());
    if (findInYaml(root, {"data", "train"}) == nullptr) {
        data.train.path = kEpisodesTask;
        if (findInYaml(root, {"data", "eval"}) == nullptr) data.eval = data.train;
    }

    const std::string& where = root.find("environment")->where;
    const auto require = [&](bool holds, const char* problem, const char* hint) {
        if (!holds) refuse(badInput(where, problem, hint));
    };
    const bool hasFile = !environment.file.empty();
    const bool hasFactory = !environment.factory.empty();
    if (environment.type == "python") {
        require(hasFile, "environment.file is missing", "enter the Python file's path");
        require(hasFactory || !environment.tools.empty(), "environment.tools and environment.factory are both missing",
                "list the functions as tools, or name a class as the factory");
        for (RewardSettings& reward : project.rewards) reward.offersEnvironments = hasFactory;
    } else if (environment.type == "gym") {
        require(environment.id.empty() ? hasFile && hasFactory : !hasFactory,
                "a gym environment needs either an id, or a file and a factory", "set one of the two");
    } else if (environment.type == "openenv") {
        require(!environment.url.empty(), "environment.url is missing", "enter the server's address");
    } else if (environment.type == "mcp") {
        require(!environment.command.empty(), "environment.command is missing", "write it like [python, server.py]");
    }
    require(data.chat != false, "an environment needs a chat, but data.chat is false", "set data.chat to auto");
}

}  // namespace cohort
