#include "inputs/environment/openenv_session.h"

#include <QHostAddress>
#include <QWebSocket>

#include "inputs/hub/http_client.h"

namespace cohort {
namespace {

constexpr const char* kCheckOpenEnvServer =
    "check that an OpenEnv server is running at environment.url, and read its log";

/// Uses the machine's proxies, but never the hub token.
HubSettings openEnvRoute(const QUrl& url) {
    HubSettings route = HubSettings::fromEnvironment();
    route.token.clear();
    if (url.host() == "localhost" || QHostAddress(url.host()).isLoopback()) route.noProxy = "*";
    return route;
}

}  // namespace

OpenEnvAddress::OpenEnvAddress(const std::string& url) : base_(QString::fromStdString(url), QUrl::StrictMode) {
    if (base_.scheme() == "ws") base_.setScheme("http");
    if (base_.scheme() == "wss") base_.setScheme("https");
    // The URL is not shown, since it may contain a password.
    if (!isHttpUrl(base_)) throw badInput("environment.url", "not a server's address", "write it like ws://HOST:PORT");
    if (!base_.userInfo().isEmpty())
        throw badInput("environment.url", "the address holds a name or password", "remove them");
    QString path = base_.path();
    if (path.endsWith('/')) path.chop(1);
    if (path.endsWith("/ws")) path.chop(3);
    base_.setPath(path);
}

QUrl OpenEnvAddress::withPath(const char* path) const {
    QUrl url = base_;
    url.setPath(base_.path() + path);
    return url;
}

QUrl OpenEnvAddress::socketUrl() const {
    QUrl url = withPath("/ws");
    url.setScheme(base_.scheme() == "https" ? "wss" : "ws");
    return url;
}

Json OpenEnvAddress::fetchSchema(double seconds, const std::stop_token& stop) const {
    HubSettings route = openEnvRoute(base_);
    route.connectTimeout = route.downloadTimeout = route.metadataTimeout =
        std::chrono::milliseconds(static_cast<int64_t>(std::min(seconds, 86'400.0) * 1000));
    try {
        HttpClient client(route, stop);
        HttpReply reply = client.get(withPath("/schema"), 0);
        if (reply.status() != 200) throw RetryableError(concat("HTTP status ", reply.status()));
        std::string body;
        for (QByteArray part = reply.read(); !part.isEmpty(); part = reply.read()) {
            body += part.toStdString();
            if (std::ssize(body) > kMaxReplyBytes) throw oversizedReply("the OpenEnv server");
        }
        return parseJson(body, "the reply to /schema", kCheckOpenEnvServer);
    } catch (const RetryableError& error) {
        throw failure(kEnvironmentSection, concat("cannot read the server's /schema (", error.what(), ")"),
                      kCheckOpenEnvServer);
    }
}

OpenEnvSession::OpenEnvSession(const OpenEnvAddress& address, EventThread& thread, double timeout)
    : thread_(thread), timeout_(timeout) {
    const QUrl url = address.socketUrl();
    QUrl asHttp = url;
    asHttp.setScheme(url.scheme() == "wss" ? "https" : "http");
    const QNetworkProxy proxy = proxyFor(asHttp, openEnvRoute(url));
    thread_.run([&] {
        socket_ = std::make_unique<QWebSocket>();
        QWebSocket* socket = socket_.get();
        socket->setProxy(proxy);
        socket->setMaxAllowedIncomingFrameSize(kMaxReplyBytes);
        socket->setMaxAllowedIncomingMessageSize(kMaxReplyBytes);
        QObject::connect(socket, &QWebSocket::connected, [this] {
            if (!unsent_.isEmpty()) socket_->sendTextMessage(std::exchange(unsent_, {}));
        });
        QObject::connect(socket, &QWebSocket::textMessageReceived, [this](const QString& text) { receive(text); });
        QObject::connect(socket, &QWebSocket::stateChanged, [this](QAbstractSocket::SocketState state) {
            if (socket_->closeCode() == QWebSocketProtocol::CloseCodeTooMuchData) {
                end(oversizedReply("the OpenEnv server"));
            } else if (state == QAbstractSocket::UnconnectedState) {
                end(failure(kEnvironmentSection, "the connection to the OpenEnv server was refused or dropped",
                            kCheckOpenEnvServer));
            }
        });
        socket->open(url);
    });
}

OpenEnvSession::~OpenEnvSession() {
    thread_.run([this] {
        QObject::disconnect(socket_.get(), &QWebSocket::stateChanged, nullptr, nullptr);
        QObject::disconnect(socket_.get(), &QWebSocket::textMessageReceived, nullptr, nullptr);
        if (socket_->state() == QAbstractSocket::ConnectedState) {
            socket_->sendTextMessage(R"({"type": "close"})");
            socket_->flush();
        }
        socket_.reset();
    });
}

Json OpenEnvSession::request(const Json& message, const std::stop_token& stop) {
    throwIfStopped(stop);
    auto reply = thread_.run([&] {
        std::promise<Json> promise;
        auto future = promise.get_future();
        if (unrequested_) {
            promise.set_value(*std::exchange(unrequested_, std::nullopt));
            return future;
        }
        if (ended_) throw Error(*ended_);
        pending_ = std::move(promise);
        unsent_ = QString::fromStdString(dumpJson(message));
        if (socket_->state() == QAbstractSocket::ConnectedState) socket_->sendTextMessage(std::exchange(unsent_, {}));
        return future;
    });
    try {
        return awaitReply(std::move(reply), "the OpenEnv server's " + message.at("type").get<std::string>(), timeout_,
                          stop);
    } catch (...) {
        // Replies have no ids, so a late one would be mistaken for the answer to the next request.
        thread_.run([this] { end(failure(kEnvironmentSection, "the episode has already ended", "open a new one")); });
        throw;
    }
}

void OpenEnvSession::receive(const QString& text) {
    if (ended_) return;
    try {
        Json reply = parseJson(text.toStdString(), "", "");
        if (pending_) return std::exchange(pending_, std::nullopt)->set_value(std::move(reply));
        unrequested_ = std::move(reply);
    } catch (const Error&) {
        end(failure(kEnvironmentSection, "the OpenEnv server's reply is not JSON: " + inQuotes(text.toStdString()),
                    "check that its rewards are finite numbers"));
    }
}

void OpenEnvSession::end(const Error& reason) {
    if (ended_) return;
    ended_ = reason;
    if (pending_) std::exchange(pending_, std::nullopt)->set_exception(std::make_exception_ptr(reason));
}

}  // namespace cohort
