#include "inputs/environment/environment.h"

#include "inputs/environment/environment_types.h"

namespace cohort {

std::vector<std::string> builtinEnvironments() {
    return {"guess"};
}

std::unique_ptr<EpisodeSource> openEnvironment(const EnvironmentSettings& settings,
                                               std::function<void(std::string)> log, const std::stop_token& stop) {
    if (settings.type == "python" || settings.type == "gym")
        return openPythonEnvironment(settings, std::move(log), stop);
    if (settings.type == "mcp") return openMcpEnvironment(settings, std::move(log), stop);
    if (settings.type == "openenv") return openOpenEnvEnvironment(settings, stop);
    if (settings.type != "builtin") {
        throw badInput("environment.type", concat("no environment has the type ", inQuotes(settings.type)),
                       "use python, gym, openenv, mcp or builtin");
    }
    if (settings.name == "guess") return openGuessGame();
    throw badInput("environment.name", concat("no built-in environment is named ", inQuotes(settings.name)),
                   "use one of " + joinQuoted(builtinEnvironments()));
}

}  // namespace cohort
