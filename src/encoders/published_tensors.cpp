#include "encoders/published_tensors.hpp"

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "store/mapping.hpp"
#include "store/safetensors.hpp"

namespace reverie {
namespace {

constexpr std::array kWrappers = {"dinov2.", "dinov2_with_registers.", "vision_model.", "vit."};
constexpr std::array kNotOfTheBackbone = {"classifier.", "fc.",     "head.bias",  "head.weight",
                                          "logit_",      "pooler.", "text_model."};

}  // namespace

PublishedTensors::PublishedTensors(const Tensor& file, at::Device device) : device_(device) {
  for (const auto& [whole_name, tensor] : parse_safetensors(file.cpu()).tensors) {
    std::string_view name = whole_name;
    const auto starts = [&](const char* prefix) { return name.starts_with(prefix); };
    if (std::ranges::any_of(kWrappers, starts)) name.remove_prefix(name.find('.') + 1);
    if (std::ranges::none_of(kNotOfTheBackbone, starts) && !name.ends_with("mask_token") &&
        !name.ends_with("num_batches_tracked"))
      tensors_.emplace(name, tensor);
  }
}

Tensor PublishedTensors::take(const std::string& name) {
  const auto found = tensors_.extract(name);
  if (found.empty()) fail("its tensor '{}' is missing", name);
  Tensor copy = found.mapped().to(device_, at::kFloat, /*non_blocking=*/false, /*copy=*/true);
  release_pages(found.mapped());
  return copy;
}

void PublishedTensors::require_all_taken() const {
  if (!tensors_.empty())
    fail("its tensor '{}' belongs to no network that Reverie runs", tensors_.begin()->first);
}

}  // namespace reverie
