#pragma once

#include "experiment/plan.hpp"
#include "reverie/dataset.hpp"

namespace reverie {

struct StreamTask {
  Dataset train;
  Dataset test;  ///< The validation images, if the experiment has a validation share.
};

/// Makes streams' tasks, and opens each source of images only once.
class StreamMaker {
 public:
  explicit StreamMaker(Runtime runtime) : runtime_(std::move(runtime)) {}

  /// `seed` chooses shuffled class orders and pixel permutations.
  std::vector<StreamTask> tasks(const StreamSpec& stream, std::uint64_t seed);

 private:
  StreamTask open(const DataSpec& data, const StreamSpec& stream, std::uint64_t seed);

  Runtime runtime_;
  std::map<std::pair<std::string, std::string>, Dataset> opened_;
};

/// At most about `count` images, evenly spaced.
Dataset thinned(const Dataset& images, std::int64_t count);

}  // namespace reverie
