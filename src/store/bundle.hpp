#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace reverie {

/// A file that the wheel carries in place of the system's. Other builds have none.
std::optional<std::filesystem::path> bundled_file(std::string_view name);

}  // namespace reverie
