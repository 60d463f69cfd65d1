#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "reverie/learner.hpp"
#include "store/files.hpp"

namespace reverie::test {

/// A folder that is removed with all that it holds.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  /// The path of `name` inside it. The folders above that exist.
  std::string operator/(const std::string& name) const;

 private:
  fs::path root_;
};

inline constexpr int64_t kSide = 16;

/// [count, kSide, kSide, 1] noisy copies of a blocky picture that depends only on `name`.
Tensor pictures(const std::string& name, int64_t count, std::uint64_t seed = 0);

Dataset dataset_of(const Tensor& pixels, const std::vector<std::string>& labels);

/// pictures() of each class.
Dataset patterns(const std::vector<ClassCount>& classes, std::uint64_t seed = 0);

/// The method with small networks, and `steps` steps in each phase.
LearnerOptions tiny(const std::string& method, int64_t steps = 4, const Settings& more = {});

/// Those that keep no images.
std::vector<std::string> method_names();

/// A name that GoogleTest accepts.
std::string test_name(std::string text);

/// The bytes of the learner's model file.
std::string saved(const Learner& learner);

NamedTensors stored(const Learner& learner);

testing::AssertionResult close(const Tensor& found, const Tensor& wanted, double tolerance = 1e-5);

testing::AssertionResult contains(const std::string& text, const std::string& part);

/// Whether `action` throws an Error of one line that contains `part`.
testing::AssertionResult fails_with(const std::string& part, const std::function<void()>& action);

/// Compares the gradient of `function`, for each fp64 input, with central differences.
testing::AssertionResult gradients_match(
    const std::function<Tensor(const std::vector<Tensor>&)>& function, std::vector<Tensor> inputs);

}  // namespace reverie::test
