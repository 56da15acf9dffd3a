#pragma once

#include <string>
#include <string_view>

// Projects are copied into runs and runs are passed around, so what is secret must stay out of them.

namespace cohort {

/// `token`, `hub_token`, `api_key`, `password` and the like, but not `eos_token`.
bool isSecretName(std::string_view name);

/// Whether it holds an address with a name or password, or with a query such as `?api_key=`.
bool holdsCredentials(const std::string& text);

/// Whether it is such an address and no more. A prompt may well speak of one.
bool isAddressWithCredentials(const std::string& text);

/// The text with those parts of its addresses left out.
std::string withoutCredentials(const std::string& text);

}  // namespace cohort
