#pragma once

#include <optional>

#include "reverie/options.hpp"
#include "store/files.hpp"

namespace reverie {

/// Whether `name` has the form "owner/model".
bool is_hub_name(const std::string& name);

/// One revision of a Hugging Face repository, through the cache that huggingface_hub keeps.
class HubRepository {
 public:
  /// `revision` is a commit, a branch or a tag. Empty means the cached main branch, if there is
  /// one.
  HubRepository(std::string name, const std::string& revision, const Runtime& runtime);

  /// The file in the cache, downloaded if need be. Throws if the repository has none.
  fs::path file(const std::string& name);

  /// The same, but empty if it has none.
  std::optional<fs::path> find(const std::string& name);

  bool is_cached(const std::string& name) const;

  /// Known once a file has been asked for.
  const std::string& commit() const { return commit_; }

 private:
  struct Metadata {
    std::string commit;
    std::string tag;
    std::optional<std::int64_t> size;
  };

  std::string url_of(const std::string& revision, const std::string& file) const;
  Metadata metadata(const std::string& file);
  void fetch(const std::string& file);
  fs::path in_snapshot(const std::string& file) const {
    return root_ / "snapshots" / commit_ / file;
  }

  std::string name_;
  std::string branch_;  ///< Until it has been resolved to `commit_`.
  std::string commit_;
  std::string token_;
  fs::path root_;
  const Runtime& runtime_;
};

}  // namespace reverie
