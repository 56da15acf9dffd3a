#pragma once

#include <QUrl>

#include <optional>

#include "inputs/environment/event_thread.h"
#include "inputs/environment/replies.h"

class QWebSocket;

namespace cohort {

/// Where an OpenEnv server is.
class OpenEnvAddress {
public:
    /// Accepts ws, wss, http and https addresses, with or without `/ws` at the end.
    explicit OpenEnvAddress(const std::string& url);

    QUrl socketUrl() const;

    /// The JSON schemas of the server's actions and observations.
    Json fetchSchema(double seconds, const std::stop_token& stop) const;

private:
    QUrl withPath(const char* path) const;

    QUrl base_;  ///< Its scheme is http or https.
};

/// One WebSocket connection to an OpenEnv server, which gives it an environment of its own.
class OpenEnvSession {
public:
    OpenEnvSession(const OpenEnvAddress& address, EventThread& thread, double timeout);
    ~OpenEnvSession();
    OpenEnvSession(const OpenEnvSession&) = delete;
    OpenEnvSession& operator=(const OpenEnvSession&) = delete;

    /// Returns the reply, {type, data}, which may be the server's error. After an exception the session is unusable.
    Json request(const Json& message, const std::stop_token& stop);

private:
    // These run on `thread_`.
    void receive(const QString& text);
    void end(const Error& reason);

    EventThread& thread_;
    double timeout_;
    std::unique_ptr<QWebSocket> socket_;
    QString unsent_;  ///< A request that waits for the connection.
    std::optional<std::promise<Json>> pending_;
    std::optional<Json> unrequested_;  ///< A full server sends its error without waiting for a request.
    std::optional<Error> ended_;
};

}  // namespace cohort
