#pragma once

#include <map>

#include "core/secret.hpp"
#include "store/files.hpp"

namespace reverie {

/// From the fingerprint of a batch, which is one class's images in one task, to the class's name.
using Fingerprints = std::multimap<std::string, std::string>;

bool contains(const Fingerprints& known, const std::string& fingerprint, const std::string& name);

/// Which images a model has learned, as keyed hashes of their marks: hashes that identify an image.
/// It is stored beside the model. The key is stored only under the batches' fingerprints, which are
/// in the model, so neither file tells anything about single images without the other.
class SeenImages {
 public:
  /// Only the `known` batches count, so a record that is ahead of its model, or is another's, does
  /// no harm. Nor does a missing or damaged one: it is empty.
  static SeenImages read(const fs::path& path, const Fingerprints& known);

  /// Removes the file if there is nothing to write.
  void write(const fs::path& path, const Access& access) const;

  /// For each mark, the fingerprints of the batches that have it.
  std::vector<std::vector<std::string>> find(const std::vector<Secret>& marks) const;

  bool has(const std::string& fingerprint) const { return batches_.contains(fingerprint); }

  void add(const std::string& fingerprint, const std::vector<Secret>& marks);
  void add(const SeenImages& other);
  void keep_only(const Fingerprints& known);

 private:
  struct Batch {
    Secret key;  ///< The same for all, unless models were merged.
    std::shared_ptr<const std::vector<int64_t>> digests;
  };

  std::map<std::string, Batch> batches_;
};

}  // namespace reverie
