#pragma once

#include <stop_token>
#include <string>

#include "inputs/reward/reward_settings.h"

namespace cohort {

/// A client for an HTTP reward server. It handles the URL, token, timeout and retries.
class RewardServer {
public:
    /// `endpoint` is added to the URL's path, unless that ends with it.
    explicit RewardServer(RewardSettings settings, std::string endpoint = {});

    /// Returns the response body. Throws bad input for an error that every request would get, and a failure otherwise.
    std::string post(const std::string& body, const std::stop_token& stop) const;

    /// Redacts secrets from text that the server wrote, which might echo the token or the URL's query.
    std::string withoutSecrets(const std::string& text) const;

private:
    std::string address() const;
    std::string token() const;
    std::string postOnce(const std::string& body, const std::stop_token& stop) const;

    RewardSettings settings_;
    std::string where_;
    std::string endpoint_;
};

}  // namespace cohort
