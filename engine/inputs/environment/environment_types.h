#pragma once

#include "inputs/environment/environment.h"

// One function for each `type`.

namespace cohort {

using EnvironmentLog = std::function<void(std::string)>;

std::unique_ptr<EpisodeSource> openGuessGame();

/// Serves both `python` and `gym`.
std::unique_ptr<EpisodeSource> openPythonEnvironment(const EnvironmentSettings& settings, EnvironmentLog log,
                                                     const std::stop_token& stop);

std::unique_ptr<EpisodeSource> openMcpEnvironment(const EnvironmentSettings& settings, EnvironmentLog log,
                                                  const std::stop_token& stop);

std::unique_ptr<EpisodeSource> openOpenEnvEnvironment(const EnvironmentSettings& settings, const std::stop_token& stop);

}  // namespace cohort
