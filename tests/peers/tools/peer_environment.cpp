// Opens the environment that its argument describes in JSON, and answers each JSON line on standard input. A line is a
// list of requests, which run concurrently: {"episode": N, "do": "open" | "step" | "finish" | "drop", ...}.
#include <QCoreApplication>

#include <future>
#include <iostream>
#include <thread>

#include "core/base/sleep.h"
#include "inputs/environment/environment.h"

namespace cohort {
namespace {

EnvironmentSettings peerEnvironmentSettings(const Json& keys) {
    EnvironmentSettings settings{.type = keys.at("type")};
    const auto read = [&](const char* key, auto& field) { field = keys.value(key, field); };
    read("file", settings.file);
    read("original_file", settings.originalFile);
    read("working_folder", settings.workingFolder);
    read("tools", settings.tools);
    read("factory", settings.factory);
    read("python", settings.python);
    read("id", settings.id);
    read("url", settings.url);
    read("command", settings.command);
    read("name", settings.name);
    read("timeout", settings.timeout);
    if (keys.contains("max_concurrent")) settings.maxConcurrent = keys.at("max_concurrent").get<int>();
    return settings;
}

Json peerFailure(const Error& error) {
    return {{"failure", error.what()}, {"bad_input", error.kind() == Error::Kind::BadInput}};
}

Json answerEpisodeRequest(EpisodeSource& source, std::unique_ptr<Episode>& episode, const Json& request) try {
    std::stop_source stop;
    const std::jthread timer([&](const std::stop_token& finished) {
        try {
            sleepUnlessStopped(std::chrono::milliseconds(request.value("stop_after_ms", 600'000)), finished);
            stop.request_stop();
        } catch (const Stopped&) {
            return;
        }
    });
    if (request.at("do") == "open") {
        const Json columns = request.value("columns", Json::object());
        const Row row{.where = "train.jsonl:1", .prompt = columns.value("prompt", Json()), .columns = columns};
        episode = source.open(row, request.at("seed"), stop.get_token());
        return {{"text", episode->start().text}, {"tools", episode->start().tools}};
    }
    if (request.at("do") == "step") {
        const Observation observation = episode->step(request.at("message"), stop.get_token());
        return {{"messages", observation.messages},
                {"reward", numberOrNull(observation.reward)},
                {"done", observation.done}};
    }
    const auto ending = std::move(episode);
    return request.at("do") == "finish" ? numberOrNull(ending->finish(stop.get_token())) : Json();
} catch (const Error& error) {
    return peerFailure(error);
} catch (const Stopped&) {
    return "stopped";
}

void serveEpisodes(const Json& keys) {
    const auto log = [](const std::string& line) { std::cerr << line << '\n'; };
    const auto source = openEnvironment(peerEnvironmentSettings(keys), log, {});
    Json description{{"uses_tools", source->usesTools()},
                     {"reward_name", source->rewardName()},
                     {"capacity", source->capacity().value_or(0)},
                     {"code", Json::array()}};
    for (const auto& [file, text] : source->code()) description["code"].push_back(file.string());
    std::cout << dumpJson(description) << std::endl;

    std::map<int, std::unique_ptr<Episode>> episodes;
    for (std::string line; std::getline(std::cin, line);) {
        std::vector<std::future<Json>> answers;
        for (const Json& request : parseJson(line, "request", "")) {
            answers.push_back(std::async(std::launch::async, answerEpisodeRequest, std::ref(*source),
                                         std::ref(episodes[request.at("episode")]), request));
        }
        Json reply = Json::array();
        for (auto& answer : answers) reply.push_back(answer.get());
        std::cout << dumpJson(reply) << std::endl;
    }
}

}  // namespace
}  // namespace cohort

int main(int argc, char** argv) try {
    const QCoreApplication application(argc, argv);
    cohort::serveEpisodes(cohort::parseJson(argc == 2 ? argv[1] : "", "settings", ""));
} catch (const cohort::Error& error) {
    std::cout << cohort::dumpJson(cohort::peerFailure(error)) << '\n';
}
