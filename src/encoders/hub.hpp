#pragma once

#include "reverie/options.hpp"
#include "store/files.hpp"

namespace reverie {

struct Snapshot {
  fs::path folder;
  std::string revision;
};

/// Whether `name` has the form "owner/model".
bool is_hub_name(const std::string& name);

/// The folder in the Hugging Face cache that holds these files of a repository. What is not there
/// is downloaded. An empty `revision` means the cached main branch, or else the newest.
Snapshot hub_snapshot(const std::string& repository, const std::string& revision,
                      const std::vector<std::string>& files, const Runtime& runtime);

}  // namespace reverie
