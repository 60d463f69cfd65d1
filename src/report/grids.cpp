// The charts that are grids of cells or pictures.

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "report/charts.hpp"

namespace reverie::report {
namespace {

constexpr int64_t kMostCells = 30;  // Along one side. Beyond that, cells have no text.
constexpr int64_t kMostPixels = 240;
constexpr double kLongSide = 480;
constexpr std::size_t kLetters = 20;

/// Too many cells to draw one by one: a picture, in which each pixel takes its cells' largest
/// value.
void draw_picture(Svg& svg, const Box& box, const Tensor& shares) {
  const std::vector<int64_t> size = {std::min(shares.size(0), kMostPixels),
                                     std::min(shares.size(1), kMostPixels)};
  const Tensor pooled =
      std::get<0>(at::adaptive_max_pool2d(shares.nan_to_num(0).unsqueeze(0), size))[0];
  const Tensor blue = at::tensor({59, 130, 246}).expand({size[0], size[1], 3});
  svg.image(box, at::cat({blue, 255 * pooled.sqrt().unsqueeze(2)}, 2).to(at::kByte));
}

}  // namespace

Svg heat_map(const Tensor& shares, const std::vector<std::string>& rows,
             const std::vector<std::string>& columns, const Axes& axes) {
  const auto length = [](int64_t cells, double cell) {
    return cells <= kMostCells ? cell * static_cast<double>(cells) : kLongSide;
  };
  const double column_text = text_width(columns, kLetters);
  const bool slanted = column_text > 30;
  const Box box{std::max(36 + text_width(rows, kLetters), slanted ? 0.75 * column_text : 0), 8,
                length(shares.size(1), shares.size(1) > 12 ? 28 : 36),
                length(shares.size(0), shares.size(0) > 12 ? 20 : 26)};
  const double below = slanted ? 18 + (0.72 * column_text) : 24;
  Svg svg(box.right() + 40, box.bottom() + below + 24);
  const double wide = box.width / static_cast<double>(shares.size(1));
  const double high = box.height / static_cast<double>(shares.size(0));
  const auto cell = [&](int64_t row, int64_t column) {
    return Box{box.x + (wide * static_cast<double>(column)),
               box.y + (high * static_cast<double>(row)), wide, high};
  };

  const bool small = std::max(shares.size(0), shares.size(1)) <= kMostCells;
  if (!small) draw_picture(svg, box, shares);
  for (int64_t i = 0; small && i < shares.numel(); ++i) {
    const auto [row, column] = std::pair(i / shares.size(1), i % shares.size(1));
    const auto share = shares[row][column].item<double>();
    if (std::isnan(share) || (share == 0 && rows == columns)) continue;
    const Box place = cell(row, column);
    svg.rectangle(place, "solid c0", share,
                  fmt::format("{}, {}: {:.2f}%", rows[row], columns[column], 100 * share));
    svg.text(place.x + (wide / 2), place.y + (high / 2),
             fmt::format("{:.{}f}", 100 * share, wide > 30 && share < 0.9995 ? 1 : 0),
             share > 0.65 ? "middle small inverse" : "middle small");
  }
  svg.rectangle(box, "grid");
  for (int64_t row = 0; row < shares.size(0); row += 1 + ((shares.size(0) - 1) / kMostCells)) {
    svg.text(box.x - 6, cell(row, 0).y + (high / 2), shortened(rows[row], kLetters), "end");
  }
  for (int64_t column = 0; column<shares.size(1); column += shares.size(1)> kMostCells
                               ? 1 + (shares.size(1) / 16)
                               : 1) {
    svg.text(cell(0, column).x + (wide / 2), box.bottom() + 11,
             shortened(columns[column], kLetters), slanted ? "end" : "middle", slanted ? -45 : 0);
  }
  svg.text(box.x + (box.width / 2), box.bottom() + below + 10, axes.x, "middle muted");
  svg.text(10, box.y + (box.height / 2), axes.y, "middle muted", -90);
  return svg;
}

Svg gallery(const std::vector<Tile>& tiles, double width, double height, int64_t columns) {
  constexpr double kGap = 12;
  constexpr double kLine = 14;
  const double pitch = height + kGap + (kLine * static_cast<double>(tiles[0].captions.size()));
  const int64_t rows = (std::ssize(tiles) + columns - 1) / columns;
  Svg svg((width + kGap) * static_cast<double>(std::min(columns, std::ssize(tiles))),
          pitch * static_cast<double>(rows));
  for (int64_t i = 0; i < std::ssize(tiles); ++i) {
    const int64_t row = i / columns;
    const Box box{(width + kGap) * static_cast<double>(i % columns),
                  pitch * static_cast<double>(row), width, height};
    svg.image(box, tiles[i].pixels, fmt::format("{}", fmt::join(tiles[i].captions, "; ")));
    for (double y = box.bottom() + 9; const std::string& caption : tiles[i].captions) {
      svg.text(box.x, y, shortened(caption, static_cast<std::size_t>(width / 6)), "small");
      y += kLine;
    }
  }
  return svg;
}

}  // namespace reverie::report
