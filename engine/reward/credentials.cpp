#include "reward/credentials.h"

#include <QRegularExpression>

namespace cohort {
namespace {

constexpr const char* kSecretNames =
    R"((?:\w{0,40}[_.-])?(?:(?:api|access|auth|secret|hf|hub)[_-]?(?:token|key)|secret|password|authorization))"
    "|token|key|sig|signature|headers";

const QRegularExpression& credentialsInAddress() {
    static const QRegularExpression kPattern(QString(R"((?<=://)[^/\s]*@|[?&](?:%1)=[^&#\s]*)").arg(kSecretNames),
                                             QRegularExpression::CaseInsensitiveOption);
    return kPattern;
}

}  // namespace

bool isSecretName(std::string_view name) {
    static const QRegularExpression kName(QRegularExpression::anchoredPattern(QString(kSecretNames)),
                                          QRegularExpression::CaseInsensitiveOption);
    name.remove_prefix(name.rfind('.') + 1);
    return kName.match(QString::fromUtf8(name.data(), std::ssize(name))).hasMatch();
}

bool holdsCredentials(const std::string& text) {
    return text.find("://") != std::string::npos && QString::fromStdString(text).contains(credentialsInAddress());
}

bool isAddressWithCredentials(const std::string& text) {
    return text.find_first_of(" \n") == std::string::npos && holdsCredentials(text);
}

std::string withoutCredentials(const std::string& text) {
    return holdsCredentials(text) ? QString::fromStdString(text).remove(credentialsInAddress()).toStdString() : text;
}

}  // namespace cohort
