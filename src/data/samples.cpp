#include "data/samples.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/fail.hpp"

namespace reverie {
namespace {

constexpr int64_t kMostMeasuredSamples = 1 << 16;
// This share of an image's samples at each end, and one pixel at least, does not set its extent.
constexpr double kTrimmedShare = 0.001;
constexpr double kOvershoot = 0.1;  // As resizing with a cubic filter leaves.
constexpr double kMargin = 0.15;    // For later images that are a little warmer or brighter.
// A drawing within this many levels of white, in root mean square, is laid over black.
constexpr double kLeastContrastToWhite = 48;

double span(SampleRange range) {
  return range.white - range.black;
}

bool holds(SampleRange outer, SampleRange inner, double slack) {
  return inner.black >= outer.black - (slack * span(outer)) &&
         inner.white <= outer.white + (slack * span(outer));
}

double intersection_over_union(SampleRange a, SampleRange b) {
  return (std::min(a.white, b.white) - std::max(a.black, b.black)) /
         (std::max(a.white, b.white) - std::min(a.black, b.black));
}

double slack_of(const std::string& type) {
  return type == "float" ? kOvershoot : 0;
}

/// Those that samples of a type have by convention, the narrowest first.
std::vector<SampleRange> usual_ranges(const std::string& type) {
  if (type == "float") return {{0, 1}, {0, 255}};
  if (type == "uint16") return {{0, 255}, {0, 65535}};
  return {{0, 255}};
}

/// Saturated and dead pixels, borders, and the values that maps use for a gap.
Tensor is_data(const Tensor& values, at::ScalarType type) {
  if (type == at::kUInt16) return (values > 0) & (values < 65535);
  return (values.abs() < 2e9) & (values != -9999) & (values != -32768) & (values != 32767);
}

void check_choice(const char* name, const std::vector<int>& chosen, const std::vector<int>& before,
                  bool is_fixed) {
  if ((chosen.size() != 1 && chosen.size() != 3) || std::ranges::min(chosen) < 1)
    fail<UsageError>("{} must be one number for grey or three for colour, counted from 1", name);
  if (is_fixed && !before.empty() && before != chosen)
    fail<UsageError>("the model learned from {} {}, which cannot change", name,
                     fmt::join(before, ","));
}

}  // namespace

bool PixelRule::has_own_range() const {
  return range && (type.empty() || !std::ranges::contains(usual_ranges(type), *range));
}

PixelRule PixelRule::with(const PixelOptions& options, bool is_fixed) const {
  PixelRule rule = *this;
  if (options.range && options.range != range) {
    if (!std::isfinite(span(*options.range)) || span(*options.range) <= 0)
      fail<UsageError>("a range must run from black to a greater white, such as 0:4095");
    if (is_fixed && range)
      fail<UsageError>("the model learned with the range {}:{}, which cannot change", range->black,
                       range->white);
    rule.range = options.range;
    rule.type.clear();
  }
  if (!options.bands.empty()) {
    check_choice("bands", options.bands, bands, is_fixed);
    rule.bands = options.bands;
  }
  if (!options.pages.empty()) {
    check_choice("pages", options.pages, pages, is_fixed);
    rule.pages = options.pages;
  }
  return rule;
}

PixelRule PixelRule::merged_with(const PixelRule& other) const {
  const bool ranges_differ =
      range && other.range && range != other.range && (has_own_range() || other.has_own_range());
  if (ranges_differ || bands != other.bands || pages != other.pages) {
    fail(
        "it reads images by another range, or from other bands or pages; start each model with "
        "--features-from, or with one --range");
  }
  return range || !other.range ? *this : other;
}

std::string sample_type(at::ScalarType type) {
  if (type == at::kUInt16) return "uint16";
  return at::isFloatingType(type) ? "float" : "integer";
}

std::optional<Extent> extent_of(const Tensor& samples) {
  if (samples.scalar_type() == at::kByte) return std::nullopt;
  // A step of 6k + 1 meets every channel, and every column of the usual widths.
  const int64_t step = 1 + (6 * (samples.numel() / kMostMeasuredSamples / 6));
  const Tensor all = samples.flatten().slice(0, 0, {}, step).to(at::kFloat);
  const auto trimmed = [](const Tensor& values, int64_t ends) {
    return SampleRange{std::get<0>(values.kthvalue(1 + ends)).item<double>(),
                       std::get<0>(values.kthvalue(values.numel() - ends)).item<double>()};
  };
  const Tensor data = all.masked_select(is_data(all, samples.scalar_type()));
  const int64_t ends = std::max<int64_t>(3, std::llround(kTrimmedShare * data.numel()));
  SampleRange range = data.numel() > 16 * ends ? trimmed(data, ends) : SampleRange{};
  if (span(range) == 0) {
    const Tensor finite = all.masked_select(all.isfinite());
    if (finite.numel() == 0) return std::nullopt;
    range = trimmed(finite, finite.numel() > 16 * ends ? ends : 0);
  }
  return Extent{range, sample_type(samples.scalar_type())};
}

Extent fit_range(const std::vector<Extent>& images) {
  std::map<std::string, int64_t> counts;
  for (const Extent& image : images) ++counts[image.type];
  const std::string type =
      std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first;
  SampleRange all = std::ranges::find(images, type, &Extent::type)->range;
  for (const Extent& image : images) {
    if (image.type == type)
      all = {std::min(all.black, image.range.black), std::max(all.white, image.range.white)};
  }

  const bool is_float = type == "float";
  if (!is_float && holds({0, 255}, all, 0)) return {{0, 255}, type};
  if (is_float && holds({0, 1}, all, kOvershoot) && (span(all) >= 1.0 / 16 || span(all) == 0))
    return {{0, 1}, type};
  const std::vector<SampleRange> depths = {{-1, 1},   {0, 255},   {0, 1023},
                                           {0, 4095}, {0, 16383}, {0, 65535}};
  const auto depth = std::ranges::find_if(
      depths, [&](SampleRange each) { return holds(each, all, slack_of(type)); });
  if (depth != depths.end() && (span(all) >= span(*depth) / 4 || span(all) == 0))
    return {*depth, type};

  const double width = span(all) > 0 ? span(all) : std::abs(all.white);
  // Round numbers are easier to read, and say less of the images.
  const double per_unit = std::pow(10.0, 1 - std::floor(std::log10(width)));
  const double black = std::floor((all.black - (kMargin * width)) * per_unit) / per_unit;
  return {{all.black >= 0 ? std::max(black, 0.0) : black,
           std::ceil((all.white + (kMargin * width)) * per_unit) / per_unit},
          type};
}

SampleRange range_for(const std::optional<Extent>& samples, const PixelRule& rule) {
  if (!samples) fail<UsageError>("none of its values is a finite number");
  const auto& [extent, type] = *samples;
  // Floats come from 0 to 1 as often as from 0 to 255, whichever the first task had.
  const bool is_settled = rule.type == type && (type != "float" || rule.has_own_range());
  if (rule.range && (rule.type.empty() || is_settled)) return *rule.range;

  std::vector<SampleRange> choices;
  if (rule.range && intersection_over_union(*rule.range, extent) >= 0)
    choices.push_back(*rule.range);
  const std::vector<SampleRange> usual = usual_ranges(type);
  const auto narrowest = std::ranges::find_if(
      usual, [&](SampleRange each) { return holds(each, extent, slack_of(type)); });
  // Samples in the darkest sixteenth of a wider range more likely have a range of their own.
  if (narrowest != usual.end() &&
      (narrowest == usual.begin() || 16 * extent.white >= narrowest->white || rule.of_format_1))
    choices.push_back(*narrowest);
  if (choices.empty()) {
    fail<UsageError>(
        "its values run from {:g} to {:g}, and {}", extent.black, extent.white,
        rule.range ? fmt::format("the model's range is {}:{}", rule.range->black, rule.range->white)
                   : "the model has no range for such values; say which are black "
                     "and white with --range BLACK:WHITE");
  }
  return *std::ranges::max_element(
      choices, {}, [&](SampleRange each) { return intersection_over_union(each, extent); });
}

Tensor to_bytes(const Tensor& samples, SampleRange range, std::vector<std::string>& doubts) {
  const Tensor values = samples.to(at::kFloat).flatten(1);
  const Tensor levels = (values - range.black).mul_(255 / span(range)).round_();
  const Tensor clipped = ((levels < 0) | (levels > 255)) & is_data(values, samples.scalar_type());
  const Tensor lost = (clipped | values.isnan()).sum(1);
  const Tensor pixels = levels.nan_to_num_(0).clamp_(0, 255).to(at::kByte).view(samples.sizes());
  const auto spread = [](const Tensor& images) {
    return (images.amax({1, 2}) - images.amin({1, 2})).amax(1);
  };
  const Tensor blank = (spread(pixels) <= 1) & (spread(values.view(samples.sizes())) != 0);
  for (int64_t i = 0; i < samples.size(0); ++i) {
    if (blank.const_data_ptr<bool>()[i]) {
      doubts[i] = kComesOutBlank;
    } else if (2 * lost.const_data_ptr<int64_t>()[i] > values.size(1)) {
      doubts[i] = fmt::format("had most samples outside the model's range, {}:{}", range.black,
                              range.white);
    }
  }
  return pixels;
}

Tensor over_background(const Tensor& pixels, const Tensor& opacity) {
  const Tensor colours = pixels.to(at::kFloat);
  const auto contrast = ((255 - colours).square_().mean(2, true) * opacity).sum().item<double>();
  const bool is_light =
      contrast < std::pow(kLeastContrastToWhite, 2) * opacity.sum().item<double>();
  return (colours * opacity).add_(1 - opacity, is_light ? 0 : 255).round_().to(at::kByte);
}

}  // namespace reverie
