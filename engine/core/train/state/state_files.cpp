#include "core/train/state/state_files.h"

#include "core/base/files.h"
#include "core/distributed/generator_states.h"
#include "core/model/model_files.h"
#include "core/train/trainer.h"

namespace cohort {
namespace {

/// It may hold a whole rollout, and a run must read back whatever it wrote, so its values are not counted.
Json readStateJson(const std::filesystem::path& folder) {
    return parseJson(readFile(folder / kTrainerStateFile), (folder / kTrainerStateFile).string(),
                     "use an earlier checkpoint", std::numeric_limits<size_t>::max());
}

/// Calls `visit(routes, tokens)` for each prompt and sample, in the order in which kRoutesFile holds their routes.
template <typename Groups, typename Visit>
void forEachRoutes(Groups& groups, const Visit& visit) {
    for (auto& group : groups) {
        visit(group.promptRoutes, std::ssize(group.promptTokens));
        for (auto& sample : group.samples) visit(sample.routes, std::ssize(sample.tokens) - 1);
    }
}

Routes readRoutes(const std::filesystem::path& folder) {
    if (!std::filesystem::exists(folder / kRoutesFile)) return {};
    return toVector<ExpertId>(SafetensorsFile(folder / kRoutesFile).read("routes"));
}

TrainerState stateFrom(const Json& json, const Routes& routes, const std::filesystem::path& folder) {
    TrainerState state = TrainerState::fromJson(json, (folder / kTrainerStateFile).string());
    if (routes.empty()) return state;
    int64_t total = 0;
    forEachRoutes(state.rollout, [&](const Routes& /*own*/, int64_t tokens) { total += tokens; });
    if (total == 0 || std::ssize(routes) % total != 0 || std::ranges::min(routes) < 0)
        throw badInput((folder / kRoutesFile).string(), "it does not fit the rollout in state.json",
                       "use an earlier checkpoint");
    auto next = routes.begin();
    forEachRoutes(state.rollout, [&](Routes& own, int64_t tokens) {
        own.assign(next, next + tokens * (std::ssize(routes) / total));
        next += std::ssize(own);
    });
    return state;
}

}  // namespace

TrainerState readTrainerState(const std::filesystem::path& folder) {
    return stateFrom(readStateJson(folder), readRoutes(folder), folder);
}

void writeTrainerState(const TrainerState& state, const std::filesystem::path& folder) {
    writeFileAtomically(folder / kTrainerStateFile, dumpJson(state.toJson()) + '\n');
    Routes routes;
    forEachRoutes(state.rollout,
                  [&](const Routes& own, int64_t /*tokens*/) { routes.insert(routes.end(), own.begin(), own.end()); });
    if (routes.empty()) {
        std::filesystem::remove(folder / kRoutesFile);
    } else {
        writeSafetensors(folder / kRoutesFile, {{"routes", toTensor(routes)}});
    }
}

void Trainer::save(const std::filesystem::path& folder, const std::string& baseModel) const {
    saveTrainedWeights(policy_, baseModel, folder);
    optimizer_.save(folder / kOptimizerFile);
    reference_.save(folder);
    GeneratorStates::capture(policy_.placement().device).save(folder / kGeneratorsFile, processGroup());
    if (processGroup().isRankZero()) writeTrainerState(state_, folder);
}

void Trainer::load(const std::filesystem::path& folder) {
    const bool leads = processGroup().isRankZero();
    const bool hasReference = reference_.load(folder, policy_);
    WeightStore& store = policy_.store();
    loadShards(processGroup(), leads ? trainedWeights(folder, policy_.config(), policy_.lora()) : WeightSource(),
               mastersOf(store.shards()));
    store.syncFromMasters();
    optimizer_.load(folder / kOptimizerFile);
    GeneratorStates::load(folder / kGeneratorsFile, processGroup()).restore(policy_.placement().device);
    const Json state = processGroup().broadcastObject(
        leads ? Json::array({readStateJson(folder), packed(readRoutes(folder))}) : Json());
    state_ = stateFrom(state.at(0), unpacked<ExpertId>(state.at(1)), folder);

    // A fork may need a reference that its parent did not.
    const int64_t warmSteps = settings_.warmStart.steps;
    if (hasReference || !reference_.model() || warmSteps == 0 || state_.step < warmSteps) return;
    if (state_.step > warmSteps) {
        throw badInput("objective.beta", "the checkpoint does not hold the model after the warm start, which KL needs",
                       concat("fork at step ", warmSteps));
    }
    reference_.become(policy_);
}

}  // namespace cohort
