#pragma once

#include <filesystem>
#include <string>

namespace cohort {

struct RewardSettings {
    std::string type;
    std::string name;
    double weight = 1;

    std::filesystem::path file;
    std::string function;
};

}  // namespace cohort
