#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "project/project.h"
#include "run/manifest.h"

namespace cohort {

/// Where a new run goes: `exact`, or else the next free `numberedIn`/NAME-001.
struct RunDestination {
    std::optional<std::filesystem::path> exact;
    std::filesystem::path numberedIn;

    /// Refuses, before any slow work, an `exact` that holds anything.
    void check() const;
};

/// The files that a run keeps copies of.
struct RunInputs {
    std::string projectText;
    std::vector<std::filesystem::path> rewardSources;
};

/// A run folder that this process alone may write to, for as long as it holds this.
class RunFolder : public RunLayout {
public:
    /// Makes a run that `resume` can start, whole or not at all. An existing run is never overwritten.
    /// `fillMore` adds to it before it appears.
    static RunFolder create(const RunDestination& destination, Project project, const RunInputs& inputs,
                            Manifest manifest, const std::function<void(const RunLayout&)>& fillMore = {});

    static RunFolder open(const std::filesystem::path& path);

    /// By any process, this one too.
    static bool isBeingWritten(const RunLayout& run);

    void writeProject(const Project& settings) const;

private:
    RunFolder(const std::filesystem::path& path, File lockFile);

    File lock_;
};

/// A run's project.yaml. One that says nothing of workers was saved by a release that had only one.
Project loadRunProject(const RunLayout& run, const std::vector<std::string>& overrides = {});

/// The hashes of a run's own copies of reward code and templates.
InputHashes hashInputCopies(const RunLayout& run);

}  // namespace cohort
