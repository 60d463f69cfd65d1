// Threads take whole tiles of tokens through several layers, and whole heads through attention, so
// that what lies between two products stays in one core's cache.

#include "ops/int8_block.hpp"

#include <ATen/Parallel.h>

#include <numbers>

#include "ops/onednn/attention.hpp"
#include "ops/onednn/int8_dense.hpp"

namespace reverie {
namespace {

using Affine = BlockWeights::Affine;
using onednn::Int8Dense;
using onednn::kMostTileRows;
using onednn::Tile;

/// Calls `visit(first, count)` for tiles of `rows` rows, as many on each thread.
template <class Visit>
void for_each_tile(int64_t rows, const Visit& visit) {
  const int64_t threads = at::get_num_threads();
  const int64_t tiles = std::min(rows, threads * at::divup(rows, threads * kMostTileRows));
  at::parallel_for(0, tiles, 1, [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile)
      visit(tile * rows / tiles, ((tile + 1) * rows / tiles) - (tile * rows / tiles));
  });
}

/// For a softmax in base two.
Tensor query_factors(const BlockWeights& weights) {
  Tensor factors = at::ones_like(weights.query_key_value.bias);
  factors.chunk(3)[0].fill_(std::numbers::log2e /
                            std::sqrt(static_cast<double>(weights.head_size)));
  return factors;
}

/// A layer norm and the linear layer after it. As in SmoothQuant, each channel's size is shared
/// evenly between the two, so that neither has a few channels that take up all the levels.
struct NormedDense {
  NormedDense(const Affine& norm, const Affine& layer, const Tensor& factors = {})
      : spreads(((norm.weight.abs() + 1e-4) /
                 (layer.weight.slice(0, 0, {}, 8).square().sum(0).sqrt() + 1e-4))
                    .sqrt()),
        gain(norm.weight / spreads),
        shift(norm.bias / spreads),
        dense(layer, spreads, factors) {}

  /// The norm's rows, for Tile::fill().
  auto inputs(const float* x, float epsilon) const {
    return [=, width = gain.size(0), gains = gain.const_data_ptr<float>(),
            shifts = shift.const_data_ptr<float>()](int64_t row, float* room) {
      rows::layer_norm(x + (row * width), width, gains, shifts, epsilon, room);
      return room;
    };
  }

  Tensor spreads;
  Tensor gain;
  Tensor shift;
  Int8Dense dense;
};

/// The same block without biases on its keys and values, where they would take up levels. The
/// softmax ignores the first, and the second passes through attention unchanged.
BlockWeights without_inner_biases(BlockWeights weights) {
  const std::vector<Tensor> biases = weights.query_key_value.bias.chunk(3);
  weights.output.bias = weights.output.bias.addmv(weights.output.weight, biases[2]);
  weights.query_key_value.bias = at::constant_pad_nd(biases[0], {0, 2 * biases[0].size(0)});
  return weights;
}

template <class Attention>
class Int8Block {
 public:
  explicit Int8Block(const BlockWeights& weights)
      : query_key_value_(weights.attention_norm, weights.query_key_value, query_factors(weights)),
        output_(weights.output),
        up_(weights.mlp_norm, weights.up),
        down_(weights.down),
        epsilon_(static_cast<float>(weights.epsilon)),
        head_size_(weights.head_size),
        is_first_(weights.is_first) {}

  Tensor operator()(const Tensor& tokens, int64_t kept) const {
    const Tensor all = tokens.contiguous();
    const Tensor before = all.slice(1, 0, kept).contiguous();
    Tensor result = project(all).mix(before.size(1));
    for_each_tile(before.size(0) * before.size(1), [&](int64_t first, int64_t count) {
      finish(before.const_data_ptr<float>() + (first * width()), count,
             result.mutable_data_ptr<float>() + (first * width()));
    });
    return result;
  }

 private:
  int64_t width() const { return output_.outputs(); }

  Attention project(const Tensor& tokens) const {
    Attention attention({tokens.size(0), tokens.size(1), width() / head_size_, head_size_});
    for_each_tile(tokens.size(0) * tokens.size(1), [&](int64_t first, int64_t count) {
      Tile tile(count, width());
      tile.fill(
          query_key_value_.inputs(tokens.const_data_ptr<float>() + (first * width()), epsilon_));
      const auto outputs = query_key_value_.dense(tile);
      std::vector<float> room(3 * width());
      for (int64_t row = 0; row < count; ++row) {
        simd::run([&, to = room.data()] {
          outputs.for_each(row, [=](int64_t i, float value) { to[i] = value; });
        });
        attention.store(first + row, room.data());
      }
    });
    return attention;
  }

  /// `x` holds what attention mixed for `count` tokens, and gets those tokens after the block.
  void finish(const float* before, int64_t count, float* x) const {
    const auto add = [&](const Int8Dense::Outputs& outputs, const float* to) {
      simd::run([&] {
        for (int64_t row = 0; row < count; ++row) {
          outputs.for_each(row, [own = x + (row * width()), old = to + (row * width())](
                                    int64_t i, float value) { own[i] = old[i] + value; });
        }
      });
    };
    Tile tile(count, width());
    add(output_(tile.fill([&](int64_t row, float* /*room*/) { return x + (row * width()); })),
        before);
    add(down_(is_first_ ? widen_exactly(x, tile) : widen(x, tile)), x);
  }

  /// The MLP's hidden values. `tile` is room for its inputs.
  Tile widen(const float* x, Tile& tile) const {
    const auto outputs = up_.dense(tile.fill(up_.inputs(x, epsilon_)));
    const auto activated = [&](int64_t row, float* room) {
      outputs.for_each(row, [=](int64_t i, float value) { room[i] = rows::gelu(value); });
      return room;
    };
    Tile hidden(tile.bytes.size(0), up_.dense.outputs());
    hidden.fill(activated, rows::kLeastGelu);
    return hidden;
  }

  /// The same with a second product, for what rounding took from the inputs.
  Tile widen_exactly(const float* x, Tile& tile) const {
    std::vector<float> normed(tile.bytes.numel());
    tile.fill([&, inputs = up_.inputs(x, epsilon_)](int64_t row, float* /*room*/) {
      return inputs(row, &normed[row * width()]);
    });
    const Tile rest = tile.remainder(normed.data());
    const auto coarse = up_.dense(tile);
    const auto fine = up_.dense(rest);
    const auto activated = [&, biases = up_.dense.biases()](int64_t row, float* room) {
      coarse.for_each(row, [=](int64_t i, float value) { room[i] = value - biases[i]; });
      fine.for_each(row, [=](int64_t i, float value) { room[i] = rows::gelu(room[i] + value); });
      return room;
    };
    Tile hidden(tile.bytes.size(0), up_.dense.outputs());
    hidden.fill(activated, rows::kLeastGelu);
    return hidden;
  }

  NormedDense query_key_value_;
  Int8Dense output_;
  NormedDense up_;
  Int8Dense down_;
  float epsilon_;
  int64_t head_size_;
  bool is_first_;
};

template <class Attention>
BlockFunction shared_block(const BlockWeights& weights) {
  return [block = std::make_shared<const Int8Block<Attention>>(without_inner_biases(weights))](
             const Tensor& tokens, int64_t kept) { return (*block)(tokens, kept); };
}

}  // namespace

bool has_int8_blocks() {
  return onednn::has(dnnl::cpu_isa::avx2);
}

BlockFunction int8_block(const BlockWeights& weights) {
  return onednn::has_vnni() ? shared_block<onednn::Int8Attention>(weights)
                            : shared_block<onednn::FloatAttention>(weights);
}

}  // namespace reverie
