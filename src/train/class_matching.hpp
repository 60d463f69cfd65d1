#pragma once

#include "data/task_data.hpp"
#include "nets/generator.hpp"
#include "train/inversion.hpp"
#include "train/loop.hpp"

namespace reverie {

/// Teaches a generator class by class. Images of a class in the task must match its Gaussian, in
/// features and pixels; those of other classes must stay as they were. Nothing here is saved.
class ClassMatching {
 public:
  /// `matched` marks the classes to take from `data`.
  ClassMatching(const Generator& generator, const Network& trunk, const TaskData& data,
                const Tensor& matched, Random random, const Engine& engine);

  Tensor loss(const Step& step, Mode mode) const;

 private:
  struct Target {
    int64_t label;
    LowRankGaussian features;
    std::optional<LowRankGaussian> pixels;
  };

  const Generator& generator_;
  Generator before_;
  const Network& trunk_;
  const Engine& engine_;
  std::vector<Target> targets_;
  Tensor kept_classes_;
};

}  // namespace reverie
