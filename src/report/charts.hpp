#pragma once

#include "report/svg.hpp"
#include "reverie/results.hpp"

namespace reverie::report {

struct Series {
  std::string name;
  std::vector<double> x = {};
  std::vector<double> y = {};
  std::vector<double> spread = {};  ///< Drawn as a band on either side, if given.
};

struct Axes {
  std::string x;
  std::string y;
  bool logarithmic = false;  ///< Of y, whose values must then be positive.
  double highest = std::numeric_limits<double>::infinity();  ///< Where bands are cut off.
};

Svg line_chart(const std::vector<Series>& series, const Axes& axes);

/// Each series is a cloud of dots, with its name at its middle.
Svg scatter_chart(const std::vector<Series>& clouds);

/// `shares` is [rows, columns], from 0 to 1, or NaN for no value.
Svg heat_map(const Tensor& shares, const std::vector<std::string>& rows,
             const std::vector<std::string>& columns, const Axes& axes);

/// The classes from the most training images to the fewest, each with its accuracy.
Svg class_chart(const std::vector<ClassScore>& scores,
                const std::map<std::string, int64_t>& images);

struct Tile {
  Tensor pixels;  ///< [height, width, channels] bytes.
  std::vector<std::string> captions;
};

/// Tiles of `width` x `height`, with their captions below.
Svg gallery(const std::vector<Tile>& tiles, double width, double height, int64_t columns);

}  // namespace reverie::report
