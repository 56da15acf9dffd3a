#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "cohort_version.h"
#include "inputs/environment/environment_types.h"
#include "inputs/environment/mcp_messages.h"
#include "inputs/environment/shared_process.h"
#include "inputs/environment/turn_messages.h"

namespace cohort {
namespace {

constexpr const char* kMcpName = "the Model Context Protocol";
constexpr const char* kMcpVersion = "2025-06-18";
constexpr int kMaxToolPages = 1000;
constexpr double kPingSeconds = 1;

std::unique_ptr<QProcess> startMcpProcess(const EnvironmentSettings& settings) {
    QStringList arguments;
    for (const std::string& word : settings.command) arguments.push_back(QString::fromStdString(word));
    const QString program = arguments.takeFirst();
    auto process = std::make_unique<QProcess>();
    process->setWorkingDirectory(QString::fromStdString(settings.workingFolder.string()));
    process->setChildProcessModifier([] {
        ::setsid();
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    });
    process->start(program, arguments);
    if (process->waitForStarted()) return process;
    throw badInput(
        "environment.command",
        concat("cannot run ", inQuotes(settings.command.front()), " (", process->errorString().toStdString(), ")"),
        "name a program that serves MCP on its standard input and output");
}

/// All episodes share one server, as they share TRL's `tools`.
class McpEnvironment : public EpisodeSource {
public:
    McpEnvironment(EnvironmentSettings settings, EnvironmentLog log, const std::stop_token& stop)
        : settings_(std::move(settings)), log_(std::move(log)) {
        if (settings_.command.empty())
            throw badInput("environment.command", "it is empty", "list the server's program and its arguments");
        start_.tools = readingReplies(kMcpName, [&] { return listTools(*server(stop), stop); });
        if (start_.tools.empty())
            throw badInput("environment.command", "the MCP server has no tools", "name a server that has some");
    }

    bool usesTools() const override { return true; }
    std::string rewardName() const override { return {}; }
    std::unique_ptr<Episode> open(const Row& row, int64_t seed, const std::stop_token& stop) override;

    const EpisodeStart& start() const { return start_; }

    Json callTool(const RequestedCall& call, const std::stop_token& stop) {
        if (!hasToolNamed(start_.tools, call.name)) return unknownToolMessage(call.name);
        const auto process = server(stop);
        try {
            const Json response = process->request("tools/call", {{"name", call.name}, {"arguments", call.arguments}},
                                                   "the tool " + inQuotes(call.name), settings_.timeout, stop);
            if (response.contains("error")) return toolErrorMessage(call.name, response.at("error").at("message"));
            return mcpResultMessage(call.name, response.at("result"));
        } catch (const EnvironmentTimeout&) {
            killIfUnresponsive(*process, stop);
            throw;
        }
    }

private:
    std::shared_ptr<RpcProcess> server(const std::stop_token& stop) {
        const auto start = [&] {
            auto process = std::make_shared<RpcProcess>(
                "the MCP server", [&] { return startMcpProcess(settings_); }, log_);
            const Json greeting{{"protocolVersion", kMcpVersion},
                                {"capabilities", Json::object()},
                                {"clientInfo", {{"name", "cohort"}, {"version", kVersion}}}};
            setUp(*process, "initialize", greeting, stop);
            process->notify("notifications/initialized", Json::object());
            return process;
        };
        return server_.get(start, stop);
    }

    /// Makes a request that must succeed before the server is of any use.
    Json setUp(RpcProcess& process, const std::string& method, const Json& params, const std::stop_token& stop) const {
        try {
            const Json response =
                process.request(method, params, "the MCP server's " + method, secondsToLoad(settings_.timeout), stop);
            if (!response.contains("error")) return response.at("result");
            throw badInput("environment.command",
                           concat("the MCP server refused ", method, ": ", dumpJson(response.at("error"))),
                           concat("use a server that has tools and supports version ", kMcpVersion, " of MCP"));
        } catch (...) {
            process.kill(failure(kEnvironmentSection, "the MCP server could not be started"));
            throw;
        }
    }

    Json listTools(RpcProcess& process, const std::stop_token& stop) const {
        Json schemas = Json::array();
        Json params = Json::object();
        for (int page = 0; page < kMaxToolPages; ++page) {
            const Json result = setUp(process, "tools/list", params, stop);
            for (const Json& tool : result.at("tools")) schemas.push_back(mcpToolSchema(tool));
            params["cursor"] = result.value("nextCursor", Json());
            if (params.at("cursor").is_null()) return schemas;
        }
        throw badInput("environment.command", "the MCP server's list of tools does not end", "correct its nextCursor");
    }

    /// A server that still answers keeps serving the other episodes.
    static void killIfUnresponsive(RpcProcess& process, const std::stop_token& stop) {
        try {
            process.request("ping", Json::object(), "ping", kPingSeconds, stop);
        } catch (const Error&) {
            process.kill(failure(kEnvironmentSection, "the MCP server stopped answering while another call hung",
                                 "look for a tool that blocks the server"));
        }
    }

    EnvironmentSettings settings_;
    EnvironmentLog log_;
    EpisodeStart start_;
    SharedProcess server_;
};

class McpEpisode : public Episode {
public:
    explicit McpEpisode(McpEnvironment& source) : source_(source) {}

    const EpisodeStart& start() const override { return source_.start(); }

    Observation step(const Json& message, const std::stop_token& stop) override {
        Observation observation;
        for (const RequestedCall& call : requestedCalls(message))
            observation.messages.push_back(readingReplies(kMcpName, [&] { return source_.callTool(call, stop); }));
        return observation;
    }

    std::optional<double> finish(const std::stop_token& /*stop*/) override { return std::nullopt; }

private:
    McpEnvironment& source_;
};

std::unique_ptr<Episode> McpEnvironment::open(const Row& /*row*/, int64_t /*seed*/, const std::stop_token& /*stop*/) {
    return std::make_unique<McpEpisode>(*this);
}

}  // namespace

std::unique_ptr<EpisodeSource> openMcpEnvironment(const EnvironmentSettings& settings, EnvironmentLog log,
                                                  const std::stop_token& stop) {
    return std::make_unique<McpEnvironment>(settings, std::move(log), stop);
}

}  // namespace cohort
