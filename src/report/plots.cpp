// The charts that have numeric axes.

#include <algorithm>
#include <cmath>
#include <span>

#include "report/charts.hpp"

namespace reverie::report {
namespace {

constexpr std::size_t kLegendLetters = 64;
constexpr std::size_t kMostInLegend = 20;
constexpr std::size_t kMostMarkedPoints = 20;
constexpr double kLegendRow = 17;

/// Maps values to positions, over a range that has been widened to round numbers.
struct Scale {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  double step = 1;

  void cover(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }

  void round_off(double least_step) {
    if (high - low < 1e-9) high = low + 1;
    const double rough = (high - low) / 5;
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    step = 10 * decade;
    for (const double factor : {5, 2, 1}) {
      if (1.3 * factor * decade >= rough) step = factor * decade;
    }
    step = std::max(step, least_step);
    low = step * std::floor((low / step) + 1e-9);
    high = step * std::ceil((high / step) - 1e-9);
  }

  double share(double value) const { return (value - low) / std::max(high - low, 1e-12); }

  std::vector<double> ticks() const {
    std::vector<double> all;
    for (int64_t i = std::llround(low / step); i <= std::llround(high / step); ++i)
      all.push_back(static_cast<double>(i) * step);
    return all;
  }
};

struct Frame {
  Box box;
  Scale x = {};
  Scale y = {};

  std::pair<double, double> at(double across, double up) const {
    return {box.x + (box.width * x.share(across)), box.bottom() - (box.height * y.share(up))};
  }
};

void draw_axes(Svg& svg, const Frame& frame, const Axes& axes) {
  const Box& box = frame.box;
  for (const double tick : frame.y.ticks()) {
    const double y = frame.at(0, tick).second;
    svg.line(box.x, y, box.right(), y, "grid");
    svg.text(box.x - 6, y, fmt::format("{:g}", axes.logarithmic ? std::pow(10, tick) : tick),
             "muted end");
  }
  for (const double tick : frame.x.ticks())
    svg.text(frame.at(tick, 0).first, box.bottom() + 13, fmt::format("{:g}", tick), "muted middle");
  svg.text(box.x + (box.width / 2), box.bottom() + 32, axes.x, "middle");
  svg.text(10, box.y + (box.height / 2), axes.y, "middle", -90);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

Svg line_chart(const std::vector<Series>& series, const Axes& axes) {
  const auto height = [&](const Series& each, std::size_t i, double side) {
    const double value = each.y[i] + (each.spread.empty() ? 0 : side * each.spread[i]);
    return axes.logarithmic ? std::log10(value) : std::min(value, axes.highest);
  };
  const std::size_t listed = std::min(series.size(), kMostInLegend);
  Frame frame{{66, 12, 340, std::max(220.0, kLegendRow * static_cast<double>(listed))}};
  std::vector<std::string> names;
  for (const Series& each : series) {
    names.push_back(each.name);
    for (std::size_t i = 0; i < each.x.size(); ++i) {
      frame.x.cover(each.x[i]);
      for (const double side : {-1, 1}) frame.y.cover(height(each, i, side));
    }
  }
  frame.x.round_off(1);
  frame.y.round_off(axes.logarithmic ? 1 : 0);
  Svg svg(frame.box.right() + 58 + text_width(names, kLegendLetters), frame.box.bottom() + 46);
  draw_axes(svg, frame, axes);

  for (std::size_t index = 0; const Series& each : series) {
    const std::string style = series_style(index);
    std::vector<std::pair<double, double>> points;
    std::vector<std::pair<double, double>> band;
    for (std::size_t i = 0; i < each.x.size(); ++i) {
      points.push_back(frame.at(each.x[i], height(each, i, 0)));
      if (each.x.size() <= kMostMarkedPoints)
        svg.dot(points[i].first, points[i].second, 2.5, style,
                fmt::format("{}: {:.4g}", each.name, each.y[i]));
      if (each.spread.empty()) continue;
      band.push_back(frame.at(each.x[i], height(each, i, 1)));
      band.insert(band.begin(), frame.at(each.x[i], height(each, i, -1)));
    }
    if (!band.empty()) svg.path(band, "band " + style);
    svg.path(points, "curve " + style);
    const double y = frame.box.y + 4 + (kLegendRow * static_cast<double>(index));
    if (index++ >= listed) continue;
    svg.line(frame.box.right() + 22, y, frame.box.right() + 42, y, "curve " + style);
    svg.text(frame.box.right() + 48, y, shortened(each.name, kLegendLetters));
  }
  return svg;
}

Svg scatter_chart(const std::vector<Series>& clouds) {
  constexpr std::size_t kMostNamed = 40;
  Frame frame{{60, 20, 380, 340}};
  for (const Series& each : clouds) {
    for (const double x : each.x) frame.x.cover(x);
    for (const double y : each.y) frame.y.cover(y);
  }
  Svg svg(frame.box.right() + 60, frame.box.bottom() + 20);
  svg.rectangle({1, 1, frame.box.right() + 58, frame.box.bottom() + 18}, "grid");
  for (std::size_t index = 0; index < clouds.size(); ++index) {
    const Series& each = clouds[index];
    for (std::size_t i = 0; i < each.x.size(); ++i) {
      const auto [x, y] = frame.at(each.x[i], each.y[i]);
      svg.dot(x, y, 2.4, series_style(index), each.name);
    }
  }
  std::vector<Box> taken;
  for (std::size_t index = 0; index < clouds.size() && clouds.size() <= kMostNamed; ++index) {
    const auto [x, y] = frame.at(median(clouds[index].x), median(clouds[index].y));
    const double width = 0.85 * text_width({clouds[index].name}, 20);
    Box place{x - (width / 2), y - 10, width, 11};
    const auto overlaps = [&](const Box& other) {
      return place.x < other.right() && other.x < place.right() && place.y < other.bottom() &&
             other.y < place.bottom();
    };
    while (std::ranges::any_of(taken, overlaps)) place.y += y < frame.box.bottom() / 2 ? 3 : -3;
    taken.push_back(place);
    svg.text(x, place.y, shortened(clouds[index].name, 20), "middle small halo");
  }
  return svg;
}

Svg class_chart(const std::vector<ClassScore>& scores,
                const std::map<std::string, int64_t>& images) {
  constexpr std::size_t kMostNamed = 40;
  constexpr std::size_t kMostRows = 100;
  constexpr std::size_t kLetters = 24;
  const auto count_of = [&](const ClassScore& each) {
    return images.contains(each.name) ? static_cast<double>(images.at(each.name)) : 0;
  };
  std::vector<ClassScore> sorted = scores;
  std::ranges::stable_sort(sorted, std::greater(), count_of);
  const bool named = sorted.size() <= kMostNamed;
  const std::size_t group = 1 + ((sorted.size() - 1) / kMostRows);
  const std::size_t rows = 1 + ((sorted.size() - 1) / group);
  const double row = named ? 20 : std::floor(400 / static_cast<double>(rows));
  std::vector<std::string> names;
  names.reserve(sorted.size());
  for (const ClassScore& each : sorted) names.push_back(each.name);

  const Box counts{16 + (named ? text_width(names, kLetters) : 14), 26, 150,
                   row * static_cast<double>(rows)};
  const Box shares{counts.right() + 56, counts.y, 150, counts.height};
  Svg svg(shares.right() + 50, counts.bottom() + (named ? 8 : 26));
  svg.text(counts.x, 12, "Training images");
  svg.text(shares.x, 12, "Accuracy, %");
  svg.line(shares.right(), shares.y, shares.right(), shares.bottom(), "grid");
  const double most = std::max(1.0, count_of(sorted[0]));
  double y = counts.y;
  for (std::size_t first = 0; first < sorted.size(); first += group) {
    const ClassScore& each = sorted[first];
    const auto own = std::span(sorted).subspan(first, std::min(group, sorted.size() - first));
    double count = 0;
    double accuracy = 0;
    for (const ClassScore& member : own) {
      count += count_of(member) / static_cast<double>(own.size());
      accuracy += member.accuracy() / static_cast<double>(own.size());
    }
    const std::string tip = fmt::format("{}{}: {:.0f} images, {:.1f}%", each.name,
                                        group > 1 ? " and others" : "", count, 100 * accuracy);
    const Box left{counts.x, y, counts.width * count / most, row - (named ? 5 : 1)};
    const Box right{shares.x, y, shares.width * accuracy, left.height};
    svg.rectangle(left, "solid c7", 1, tip);
    svg.rectangle(right, "solid c0", 1, tip);
    if (named) {
      svg.text(counts.x - 8, y + 8, shortened(each.name, kLetters), "end");
      svg.text(left.right() + 4, y + 8, fmt::format("{:.0f}", count_of(each)), "muted small");
      svg.text(right.right() + 4, y + 8, fmt::format("{:.1f}", 100 * each.accuracy()),
               "muted small");
    }
    y += row;
  }
  if (named) return svg;
  svg.text(12, counts.y + (counts.height / 2),
           fmt::format("{} classes, largest first, {} to a bar", sorted.size(), group), "middle",
           -90);
  for (const auto& [box, end] : {std::pair(counts, most), {shares, 100}}) {
    svg.text(box.x, box.bottom() + 12, "0", "muted middle");
    svg.text(box.right(), box.bottom() + 12, fmt::format("{:.0f}", end), "muted middle");
  }
  return svg;
}

}  // namespace reverie::report
