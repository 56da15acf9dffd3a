#include "objective/objective_settings.h"
namespace cohort { std::vector<std::string> lossTypes() { return {"grpo", "dapo", "dr_grpo"}; } }
