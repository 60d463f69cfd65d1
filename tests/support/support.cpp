#include "support/support.hpp"

#include <ATen/core/grad_mode.h>

#include <algorithm>
#include <cstdlib>

#include "store/safetensors.hpp"

namespace reverie::test {

Scratch::Scratch() {
  std::string pattern = (fs::temp_directory_path() / "reverie-test-XXXXXX").string();
  if (::mkdtemp(pattern.data()) == nullptr) fail("cannot make a scratch folder");
  root_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string Scratch::operator/(const std::string& name) const {
  fs::create_directories((root_ / name).parent_path());
  return (root_ / name).string();
}

Tensor pictures(const std::string& name, int64_t count, std::uint64_t seed) {
  const Tensor blocks = Random(0).fork(name).uniform({1, 4, 4, 1}, 20, 235);
  const Tensor picture = blocks.repeat_interleave(kSide / 4, 1).repeat_interleave(kSide / 4, 2);
  const Tensor noise = Random(seed).fork(name).fork("noise").normal({count, kSide, kSide, 1});
  return (picture + (20 * noise)).clamp(0, 255).to(at::kByte);
}

Dataset dataset_of(const Tensor& pixels, const std::vector<std::string>& labels) {
  const Tensor dense = pixels.contiguous();
  const auto* first = dense.const_data_ptr<std::uint8_t>();
  return Dataset::from_pixels({first, first + dense.numel()},
                              {dense.size(1), dense.size(2), dense.size(3)}, labels);
}

Dataset patterns(const std::vector<ClassCount>& classes, std::uint64_t seed) {
  std::vector<Tensor> parts;
  std::vector<std::string> labels;
  for (const auto& [name, images] : classes) {
    parts.push_back(pictures(name, images, seed));
    labels.insert(labels.end(), images, name);
  }
  return dataset_of(at::cat(parts), labels);
}

LearnerOptions tiny(const std::string& method, int64_t steps, const Settings& more) {
  Settings settings = more;
  for (const OptionInfo& option : method_options(method)) {
    const std::string& name = option.name;
    if (name.ends_with(".steps")) settings.emplace(name, std::to_string(steps));
    if (name.ends_with(".width")) settings.emplace(name, "4");
    if (name.ends_with(".hidden")) settings.emplace(name, "16");
    if (name == "backbone" && option.value == "auto") settings.emplace(name, "none");
    if (name == "gate.features") settings.emplace(name, "32");
    if (name.ends_with(".batch")) settings.emplace(name, "16");
    if (name == "replay.pool") settings.emplace(name, "64");
    if (name == "size") settings.emplace(name, std::to_string(kSide));
  }
  return {.method = method, .settings = settings};
}

std::vector<std::string> method_names() {
  std::vector<std::string> names;
  for (const MethodInfo& method : methods()) {
    if (!method.keeps_images) names.push_back(method.name);
  }
  return names;
}

std::string test_name(std::string text) {
  std::ranges::replace(text, '-', '_');
  return text;
}

std::string saved(const Learner& learner) {
  const Scratch scratch;
  learner.save(scratch / "model");
  return read_file(scratch / "model");
}

NamedTensors stored(const Learner& learner) {
  const Scratch scratch;
  learner.save(scratch / "model");
  return read_tensor_file(scratch / "model").tensors;
}

testing::AssertionResult close(const Tensor& found, const Tensor& wanted, double tolerance) {
  if (found.sizes() != wanted.sizes()) {
    return testing::AssertionFailure() << "shape " << found.sizes() << ", not " << wanted.sizes();
  }
  const Tensor exact = wanted.cpu().to(at::kDouble);
  const auto error = (found.cpu() - exact).abs().max().item<double>();
  const double allowed = tolerance * std::max(1.0, exact.abs().max().item<double>());
  if (error <= allowed) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "off by " << error << ", allowed " << allowed;
}

testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << text << "' lacks '" << part << "'";
}

testing::AssertionResult fails_with(const std::string& part, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    const std::string message = error.what();
    if (contains(message, "\n")) return testing::AssertionFailure() << "several lines: " << message;
    return contains(message, part);
  }
  return testing::AssertionFailure() << "no error, expected '" << part << "'";
}

testing::AssertionResult gradients_match(
    const std::function<Tensor(const std::vector<Tensor>&)>& function, std::vector<Tensor> inputs) {
  constexpr double kStep = 1e-6;
  for (Tensor& input : inputs) input = input.to(at::kDouble).contiguous().clone().requires_grad_();
  function(inputs).backward();
  const at::NoGradGuard no_gradients;
  for (std::size_t which = 0; which < inputs.size(); ++which) {
    auto* values = inputs[which].mutable_data_ptr<double>();
    const Tensor numerical = at::zeros_like(inputs[which]);
    for (int64_t i = 0; i < numerical.numel(); ++i) {
      const double original = values[i];
      values[i] = original + kStep;
      const auto above = function(inputs).item<double>();
      values[i] = original - kStep;
      const auto below = function(inputs).item<double>();
      values[i] = original;
      numerical.mutable_data_ptr<double>()[i] = (above - below) / (2 * kStep);
    }
    if (!numerical.any().item<bool>()) {
      return testing::AssertionFailure() << "input " << which << " has no effect";
    }
    if (auto result = close(inputs[which].grad(), numerical, 1e-6); !result) {
      return result << " for input " << which;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace reverie::test
