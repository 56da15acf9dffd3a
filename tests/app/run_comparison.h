#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace cohort::testing {

/// Every file under a folder, by relative name.
std::map<std::string, std::string> filesUnder(const std::filesystem::path& folder);

/// Empty if two runs have byte-identical last checkpoints, rollouts, evaluations and traces, and equal metrics apart
/// from time, memory and the GPU's sensors. Otherwise names what differs.
std::string runDifference(const std::filesystem::path& a, const std::filesystem::path& b);

}  // namespace cohort::testing

#define VERIFY_SAME_RUN(a, b) QCOMPARE(cohort::testing::runDifference(a, b), std::string())
