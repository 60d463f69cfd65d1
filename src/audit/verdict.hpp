#pragma once

#include "reverie/results.hpp"

namespace reverie {

/// What an audit's figures mean, in a few plain sentences.
std::string verdict_on(const Audit& audit, const std::optional<PrivacySpent>& privacy);

}  // namespace reverie
