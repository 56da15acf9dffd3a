#pragma once

#include <functional>

#include "hub/hub_settings.h"

namespace cohort {

/// The hub that the environment names. Inside withoutDownloads, only its cache.
HubSettings hubForJob();

/// Does `work` on this thread with no request to the hub, for what nobody asked for.
/// False if it needed a file that is not cached, and could be fetched.
bool withoutDownloads(const std::function<void()>& work);

}  // namespace cohort
