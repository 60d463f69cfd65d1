#pragma once

#include "ops/int8_block.hpp"
#include "ops/onednn/product.hpp"
#include "ops/token_rows.hpp"

namespace reverie::onednn {

inline constexpr int64_t kMostTileRows = 96;

/// Tokens as bytes.
class Tile {
 public:
  Tile(int64_t count, int64_t width) : bytes(at::empty({count, width}, at::kByte)), scales(count) {}

  /// `values(row, room)` points to a row's values. It may work them out in `room`.
  template <class Values>
  Tile& fill(const Values& values, float floor = -std::numeric_limits<float>::infinity()) {
    const int64_t width = bytes.size(1);
    std::vector<float> room(width);
    simd::run([&, all = bytes.mutable_data_ptr<std::uint8_t>()] {
      for (int64_t row = 0; row < std::ssize(scales); ++row)
        scales[row] = rows::quantise(values(row, room.data()), width, floor, all + (row * width));
    });
    return *this;
  }

  /// What rounding took from these rows of `values`.
  Tile remainder(const float* values) const {
    const int64_t width = bytes.size(1);
    return Tile(bytes.size(0), width)
        .fill([&, all = bytes.const_data_ptr<std::uint8_t>()](int64_t row, float* room) {
          const auto [low, step] = scales[row];
          for (int64_t i = 0, at = row * width; i < width; ++i)
            room[i] = values[at + i] - (low + (step * static_cast<float>(all[at + i])));
          return room;
        });
  }

  Tensor bytes;
  std::vector<rows::Scale> scales;
};

/// A linear layer with weights of one byte.
class Int8Dense {
 public:
  /// A tile's outputs, which become floats as they are read.
  struct Outputs {
    const Int8Dense& layer;
    const Tile& input;
    Tensor sums;

    /// Calls `use(column, value)` for each of a row.
    template <class Use>
    void for_each(int64_t row, const Use& use) const {
      const int64_t width = layer.outputs();
      const std::int32_t* own =
          static_cast<const std::int32_t*>(sums.const_data_ptr()) + (row * width);
      const float* steps = layer.steps_.data();
      const float* totals = layer.totals_.data();
      const float* biases = layer.biases_.data();
      const float low = input.scales[row].low;
      const float step = input.scales[row].step;
#pragma omp simd
      for (int64_t i = 0; i < width; ++i)
        use(i, (static_cast<float>(own[i]) * step * steps[i]) + ((low * totals[i]) + biases[i]));
    }
  };

  /// For inputs that come divided by `spreads`, and outputs that are wanted times `factors`.
  explicit Int8Dense(const BlockWeights::Affine& layer, Tensor spreads = {}, Tensor factors = {});

  int64_t outputs() const { return std::ssize(steps_); }
  const float* biases() const { return biases_.data(); }

  Outputs operator()(const Tile& input) const {
    const Tensor sums = at::empty({input.bytes.size(0), outputs()}, at::kInt);
    multiply(input.bytes, weights_, sums);
    return {*this, input, sums};
  }

 private:
  Factor weights_;
  std::vector<float> steps_;
  std::vector<float> totals_;  ///< Of each output's weights.
  std::vector<float> biases_;
};

}  // namespace reverie::onednn
