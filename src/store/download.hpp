#pragma once

#include <functional>
#include <string>

#include "reverie/options.hpp"
#include "store/files.hpp"

namespace reverie {

/// Downloads `url` to `path`. `verify` sees the finished download first, and throws to refuse it.
/// A failure leaves nothing behind.
void download(const std::string& url, const fs::path& path,
              const std::function<void(const fs::path&)>& verify, const Runtime& runtime);

}  // namespace reverie
