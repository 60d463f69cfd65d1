#include "report/svg.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "data/codecs.hpp"

namespace reverie::report {
namespace {

constexpr double kLetterWidth = 7.2;
constexpr std::size_t kColours = 10;

constexpr std::string_view kFigureStyle =
    ".fig{font:12px system-ui,sans-serif}.fig text{fill:var(--ink);dominant-baseline:central}"
    ".fig .paper{fill:var(--paper)}.fig .muted{fill:var(--muted)}.fig .small{font-size:10px}"
    ".fig .middle{text-anchor:middle}.fig .end{text-anchor:end}.fig .inverse{fill:var(--paper)}"
    ".fig .halo{font-weight:700;paint-order:stroke;stroke:var(--paper);stroke-width:3px}"
    ".fig .grid{stroke:var(--grid);fill:none}.fig .rule{stroke:var(--muted);fill:none}"
    ".fig .curve{stroke:var(--c);fill:none;stroke-width:1.8;stroke-linejoin:round}"
    ".fig .solid{fill:var(--c)}.fig .band{fill:var(--c);opacity:.18}"
    ".fig .dashed.curve{stroke-dasharray:5 3}.fig .dashed.solid{fill:none;stroke:var(--c)}"
    ".fig image{image-rendering:pixelated}"
    ".c0{--c:var(--accent)}.c1{--c:#e8820c}.c2{--c:#2e9e5b}.c3{--c:#e0483e}.c4{--c:#9a6fd6}"
    ".c5{--c:#a8794f}.c6{--c:#e06bb5}.c7{--c:#8a9099}.c8{--c:#b3ab14}.c9{--c:#19b1c4}";

/// In UTF-8.
bool starts_a_letter(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80U;
}

}  // namespace

const std::string_view kTheme =
    ":root{color-scheme:light dark;--paper:#fff;--ink:#1c2128;--muted:#5f6772;--grid:#e3e6ea;"
    "--accent:#2563c9}@media(prefers-color-scheme:dark){:root{--paper:#14171c;--ink:#e4e8ee;"
    "--muted:#9aa3af;--grid:#2c323b;--accent:#6aa5ff}}";

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text)) {
    const bool markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    safe += markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return safe;
}

std::string shortened(const std::string& text, std::size_t letters) {
  if (std::cmp_less_equal(std::ranges::count_if(text, starts_a_letter), letters)) return text;
  std::size_t seen = 0;
  const auto end = std::ranges::find_if(
      text, [&](char byte) { return starts_a_letter(byte) && ++seen == letters; });
  return std::string(text.begin(), end) + "…";
}

double text_width(const std::vector<std::string>& texts, std::size_t letters) {
  std::size_t most = 0;
  // By bytes, since letters of several bytes tend to be wider.
  for (const std::string& text : texts)
    most = std::max(most, std::min(2 * letters, shortened(text, letters).size()));
  return kLetterWidth * static_cast<double>(most);
}

std::string series_style(std::size_t index) {
  return fmt::format("c{}{}", index % kColours, (index / kColours) % 2 == 1 ? " dashed" : "");
}

void Svg::text(double x, double y, const std::string& text, std::string_view style, double angle) {
  const std::string turn =
      angle == 0 ? "" : fmt::format(R"x( transform="rotate({} {:.1f} {:.1f})")x", angle, x, y);
  body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}"{}>{}</text>)", x, y, style, turn,
                       escaped(text));
}

void Svg::line(double x1, double y1, double x2, double y2, std::string_view style) {
  path({{x1, y1}, {x2, y2}}, style);
}

void Svg::rectangle(const Box& box, std::string_view style, double opacity,
                    const std::string& tip) {
  body_ += fmt::format(
      R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" class="{}" opacity="{:.2f}")",
      box.x, box.y, box.width, box.height, style, opacity);
  close("rect", tip);
}

void Svg::dot(double x, double y, double radius, std::string_view style, const std::string& tip) {
  body_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" class="solid {}")", x, y, radius,
                       style);
  close("circle", tip);
}

void Svg::path(const std::vector<std::pair<double, double>>& points, std::string_view style) {
  body_ += R"(<polyline points=")";
  for (const auto& [x, y] : points) body_ += fmt::format("{:.1f},{:.1f} ", x, y);
  body_ += fmt::format(R"(" class="{}"/>)", style);
}

void Svg::image(const Box& box, const Tensor& pixels, const std::string& tip) {
  body_ += fmt::format(
      R"(<image x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" preserveAspectRatio="none" href="data:image/png;base64,{}")",
      box.x, box.y, box.width, box.height, png_in_base64(pixels));
  close("image", tip);
}

std::string Svg::finish(const std::string& title) const {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" class="fig" role="img" aria-label="{2}" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}">)"
      R"(<style>{3}{4}</style><rect class="paper" width="100%" height="100%"/>{5}</svg>)",
      width_, height_, escaped(title), kTheme, kFigureStyle, body_);
}

void Svg::close(std::string_view element, const std::string& tip) {
  body_ += tip.empty() ? "/>" : fmt::format("><title>{}</title></{}>", escaped(tip), element);
}

}  // namespace reverie::report
