#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

#include "core/tensor.hpp"

namespace reverie::report {

/// Any bytes as text for HTML or SVG, also inside an attribute.
std::string escaped(std::string_view text);

/// At most `letters` letters, with an ellipsis for the rest.
std::string shortened(const std::string& text, std::size_t letters);

/// The width of the longest of some texts, once shortened.
double text_width(const std::vector<std::string>& texts, std::size_t letters);

/// The CSS class of a series: ten colours, and then the same ones dashed.
std::string series_style(std::size_t index);

/// The colours of the page and of its figures, light and dark.
extern const std::string_view kTheme;

struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  double right() const { return x + width; }
  double bottom() const { return y + height; }
};

/// An SVG image that is whole in itself. All text given to it is escaped. A `style` is a list of
/// CSS classes: start, middle or end; muted, small, halo; grid, rule, solid; and those of the
/// series.
class Svg {
 public:
  Svg(double width, double height) : width_(width), height_(height) {}

  void text(double x, double y, const std::string& text, std::string_view style = "",
            double angle = 0);
  void line(double x1, double y1, double x2, double y2, std::string_view style);
  void rectangle(const Box& box, std::string_view style, double opacity = 1,
                 const std::string& tip = "");
  void dot(double x, double y, double radius, std::string_view style, const std::string& tip = "");
  void path(const std::vector<std::pair<double, double>>& points, std::string_view style);

  /// `pixels` is [height, width, channels] bytes.
  void image(const Box& box, const Tensor& pixels, const std::string& tip = "");

  std::string finish(const std::string& title) const;

 private:
  void close(std::string_view element, const std::string& tip);

  double width_;
  double height_;
  std::string body_;
};

}  // namespace reverie::report
