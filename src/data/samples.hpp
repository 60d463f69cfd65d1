#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/tensor.hpp"
#include "reverie/options.hpp"

// How the samples of a file or an array become the 8-bit pixels that every network takes.

namespace reverie {

/// How a model reads images. It is saved with the model.
struct PixelRule {
  /// For samples other than bytes. Empty until a task has had some, or the user has given one.
  std::optional<SampleRange> range = {};
  std::string type = {};  ///< The sample_type() that `range` was measured on, or "" for the user's.
  std::vector<int> bands = {};
  std::vector<int> pages = {};
  /// For resizing: "linear", "cubic", or "" for cubic only where it enlarges much.
  std::string filter = {};
  /// 16 bits at their full range, any last extra band as alpha over white, and the first page.
  bool of_format_1 = false;

  /// Whether `range` is not one that samples have by convention, and so must be told to others.
  bool has_own_range() const;

  /// With the user's choices. Throws if one is malformed, or `is_fixed` and it changes an earlier.
  PixelRule with(const PixelOptions& options, bool is_fixed) const;

  /// The rule of a merged model. Throws if the two disagree.
  PixelRule merged_with(const PixelRule& other) const;
};

/// "uint16", "integer" or "float"
std::string sample_type(at::ScalarType type);

/// Where some samples lie, but for hot pixels and the values that stand for no data.
struct Extent {
  SampleRange range;
  std::string type;
};

/// Empty for bytes, and if no sample is finite.
std::optional<Extent> extent_of(const Tensor& samples);

/// The range that shows all these images: a usual bit depth's if they fill enough of it, and else
/// their own with a margin. Only those of the commonest type count.
Extent fit_range(const std::vector<Extent>& images);

/// The range to scale these samples by. Throws if neither the rule nor convention gives one.
SampleRange range_for(const std::optional<Extent>& samples, const PixelRule& rule);

/// Completes "the image ...", for one whose samples differ and whose pixels do not.
inline constexpr const char* kComesOutBlank = "came out blank";

/// Scales [images, height, width, channels] samples to bytes. Sets the doubt of each image that
/// loses most of its detail.
Tensor to_bytes(const Tensor& samples, SampleRange range, std::vector<std::string>& doubts);

/// Lays [height, width, channels] bytes over white, or over black if white would hide them.
/// `opacity` is [height, width, 1], from 0 to 1.
Tensor over_background(const Tensor& pixels, const Tensor& opacity);

}  // namespace reverie
