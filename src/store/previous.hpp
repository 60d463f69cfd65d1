#pragma once

#include "store/safetensors.hpp"

// MODEL.previous: the model before the last change.

namespace reverie {

/// Makes the model file, as it is now, the previous one. A `sealed` one is encrypted under a key in
/// the user's state folder, so that a copy of the model's folder does not give away the change.
void keep_previous(const fs::path& model, bool sealed);

void remove_previous(const fs::path& model);

/// Puts the previous file in the model's place, if `check` does not throw. That gets a file with
/// the plain contents.
void restore_previous(const fs::path& model, const std::function<void(const fs::path&)>& check);

}  // namespace reverie
