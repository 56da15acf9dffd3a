#include "inputs/reward/reward_server.h"

#include <QDir>
#include <QEventLoop>
#include <QHostAddress>
#include <QTimer>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/sleep.h"
#include "inputs/hub/http_client.h"
#include "inputs/reward/credentials.h"

namespace cohort {
namespace {

constexpr std::chrono::milliseconds kInitialServerBackoff{500};
constexpr std::chrono::seconds kMaxServerRetryDelay{600};
constexpr int64_t kMaxServerReplyBytes = int64_t{64} << 20U;

/// Uses the machine's proxies and certificates, but never the hub token.
HubSettings routeTo(const QUrl& url, std::string token, std::chrono::milliseconds limit) {
    HubSettings route = HubSettings::fromEnvironment();
    route.token = std::move(token);
    route.connectTimeout = route.downloadTimeout = 2 * limit;  // The caller's timer fires first.
    if (url.host() == "localhost" || QHostAddress(url.host()).isLoopback()) route.noProxy = "*";
    return route;
}

/// A project can name any URL and may come from someone else, so it must not be able to leak the hub token.
bool sendsHubTokenElsewhere(const std::string& variable, const std::string& value, const std::string& url) {
    const HubSettings hub = HubSettings::fromEnvironment();
    const bool isHubToken =
        variable == "HF_TOKEN" || variable == "HUGGING_FACE_HUB_TOKEN" || (!value.empty() && value == hub.token);
    return isHubToken && !isSameOrigin(QUrl(QString::fromStdString(url)), QUrl(QString::fromStdString(hub.endpoint)));
}

/// Reads the start of an error response's body.
std::string explanationIn(HttpReply& reply) {
    try {
        return reply.read().toStdString();
    } catch (const RetryableError&) {
        return {};
    }
}

}  // namespace

void checkRewardUrl(const std::string& url, const std::string& where) {
    const QUrl address(QString::fromStdString(url), QUrl::StrictMode);
    // The URL is not shown, since it may contain a password.
    if (!isHttpUrl(address)) throw badInput(where, "not a web address", "write it like http://localhost:8000/score");
    if (!address.userInfo().isEmpty()) throw badInput(where, "the address holds a name or password", "use token_env");
}

RewardServer::RewardServer(RewardSettings settings, std::string endpoint)
    : settings_(std::move(settings)), where_("rewards." + settings_.name), endpoint_(std::move(endpoint)) {
    if (!settings_.urlVariable) checkRewardUrl(settings_.url.value_or(""), where_ + ".url");
}

/// The URL is read only when it is needed, like the token.
std::string RewardServer::address() const {
    if (const auto& variable = settings_.urlVariable) {
        std::string value(trimmed(qgetenv(variable->c_str()).toStdString()));
        if (value.empty()) {
            throw badInput(where_ + ".url_env", concat("the variable ", *variable, " is not set"),
                           "set it to the server's address");
        }
        checkRewardUrl(value, concat(where_, ".url_env: the variable ", *variable));
        return value;
    }
    if (!isMaskedUrl(*settings_.url)) return *settings_.url;
    throw badInput(where_ + ".url",
                   concat("the run saved this address without its query's values, as ", *settings_.url,
                          ", and the project file no longer has it"),
                   concat("give it with --set ", where_, ".url=URL, or --set ", where_, ".url_env=VARIABLE"));
}

/// The token is read only when it is needed, so that a replay works without it.
std::string RewardServer::token() const {
    if (!settings_.tokenVariable) return {};
    std::string value(trimmed(qgetenv(settings_.tokenVariable->c_str()).toStdString()));
    if (sendsHubTokenElsewhere(*settings_.tokenVariable, value, address())) {
        throw badInput(
            where_ + ".token_env",
            concat("the variable ", *settings_.tokenVariable, " holds the hub's token, which is sent only to the hub"),
            "give the server a token of its own, in another variable");
    }
    const bool usable = std::all_of(value.begin(), value.end(), [](char c) { return c > ' ' && c <= '~'; });
    if (usable && !value.empty()) return value;
    throw badInput(where_ + ".token_env",
                   concat("the variable ", *settings_.tokenVariable,
                          usable ? " is not set" : " holds spaces or other invalid characters"),
                   "set it to the server's token");
}

std::string RewardServer::withoutSecrets(const std::string& text) const {
    constexpr size_t kMinSecretBytes = 6;  // Hiding the value of `?n=1` would garble the text.
    QByteArray shown = QByteArray::fromStdString(text);
    if (const std::string secret = token(); !secret.empty()) shown.replace(secret.c_str(), "[token]");
    for (const std::string& secret : secretsInUrl(address())) {
        if (secret.size() >= kMinSecretBytes) shown.replace(secret.c_str(), kMask);
    }
    return shown.toStdString();
}

std::string RewardServer::post(const std::string& body, const std::stop_token& stop) const {
    for (int retry = 0;; ++retry) {
        try {
            return postOnce(body, stop);
        } catch (const RetryableError& retryable) {
            const std::string cause = withoutSecrets(retryable.what());
            const bool tooLong = retryable.retryAfter() > kMaxServerRetryDelay;
            if (retry == settings_.retries || tooLong) {
                const bool timedOut = dynamic_cast<const TimeoutError*>(&retryable) != nullptr;
                throw failure(where_,
                              concat("the reward server failed", retry > 0 ? concat(' ', retry + 1, " times") : "",
                                     " (", cause, tooLong ? ", and asks for a wait of over 10 minutes)" : ")"),
                              timedOut ? concat("raise ", where_, ".timeout, or lower ", where_,
                                                settings_.type == "judge" ? ".concurrency" : ".batch_size")
                                       : concat("check the server and ", where_, ".url"));
            }
            const auto pause = std::max(retryable.retryAfter(), kInitialServerBackoff * (1 << std::min(retry, 6)));
            writeLog(LogLevel::Warning, concat(where_, ": ", cause, "; trying again in ",
                                               std::chrono::duration<double>(pause).count(), " s"));
            sleepUnlessStopped(pause, stop);
        }
    }
}

std::string RewardServer::postOnce(const std::string& body, const std::stop_token& stop) const {
    constexpr double kMaxTimeoutSeconds = 86'400;  // Longer limits overflow timers.
    const std::chrono::milliseconds limit(1 +
                                          static_cast<int64_t>(1000 * std::min(settings_.timeout, kMaxTimeoutSeconds)));
    QUrl url(QString::fromStdString(address()));
    if (const auto endpoint = QString::fromStdString(endpoint_); !url.path().endsWith(endpoint))
        url.setPath(QDir::cleanPath(url.path() + endpoint));

    // The client has only idle timeouts. This timer covers the entire request, so a slow response cannot outlast it.
    std::stop_source end;
    const std::stop_callback onStop(stop, [&end] { end.request_stop(); });
    const QEventLoop neverRun;  // Gives this thread the event dispatcher that a timer needs.
    QTimer timer;
    timer.callOnTimeout([&end] { end.request_stop(); });
    timer.start(limit);

    try {
        const auto began = std::chrono::steady_clock::now();
        HttpClient client(routeTo(url, token(), limit), end.get_token());
        HttpReply reply = client.postJson(url, QByteArray::fromStdString(body));
        const int status = reply.status();
        logVerbose("reward", where_, ": status ", status, " after ", timeSince(began));
        if (status >= 300) {
            const std::string errorBody(trimmed(withoutSecrets(explanationIn(reply))));
            const std::string explanation = errorBody.empty() ? "" : ", " + inQuotes(errorBody);
            try {
                reply.throwIfRetryable();
            } catch (const RetryableError& busy) {
                throw RetryableError(busy.what() + explanation, busy.retryAfter());
            }
            const std::string problem = concat("the reward server answered with HTTP status ", status, explanation);
            if (status == 401 || status == 403) throw badInput(where_, problem, "check " + where_ + ".token_env");
            if (status < 400 || status == 404 || status == 405) {
                throw badInput(where_, problem, "set " + where_ + ".url to the address that accepts the POST directly");
            }
            throw failure(
                where_, problem,
                status == 413 && settings_.type == "http" ? "lower " + where_ + ".batch_size" : "see the server's log");
        }
        std::string text;
        for (QByteArray part = reply.read(); !part.isEmpty(); part = reply.read()) {
            text += part.toStdString();
            if (std::ssize(text) <= kMaxServerReplyBytes) continue;
            throw failure(where_, "the reward server's reply is over " + formatBytes(kMaxServerReplyBytes),
                          "send only rewards and short reasons");
        }
        return text;
    } catch (const Stopped&) {
        throwIfStopped(stop);
        throw TimeoutError(concat("timed out after ", formatNumber(settings_.timeout), " s"));
    }
}

}  // namespace cohort
