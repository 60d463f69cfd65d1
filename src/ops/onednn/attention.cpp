#include "ops/onednn/attention.hpp"

#include <ATen/Parallel.h>

#include <numbers>

#include "ops/onednn/product.hpp"
#include "ops/token_rows.hpp"

namespace reverie::onednn {
namespace {

constexpr float kNever = -1e30F;  // The score of a key that only pads a row.
constexpr float kShareLevels = 254;
constexpr float kLeastStep = 1e-8F;

// A vector's worth, so that no loop has a scalar tail.
constexpr int64_t kFloatLanes = 16;
constexpr int64_t kByteLanes = 64;

int64_t rounded_up(int64_t size, int64_t unit) {
  return unit * at::divup(size, unit);
}

/// to[row] = from[row] / totals[row], for rows of `size` values at the given strides.
template <class Sum>
void divide_rows(const Tensor& from, const std::vector<float>& totals, const Tensor& to) {
  simd::run([&, size = to.size(1), sums = static_cast<const Sum*>(from.const_data_ptr()),
             all = to.mutable_data_ptr<float>(),
             strides = std::pair(from.stride(0), to.stride(0))] {
    for (int64_t row = 0; const float total : totals) {
      const Sum* own = sums + (row * strides.first);
      float* result = all + (row++ * strides.second);
      const float inverse = 1 / total;
#pragma omp simd
      for (int64_t i = 0; i < size; ++i) result[i] = static_cast<float>(own[i]) * inverse;
    }
  });
}

/// Turns a query's integer scores into bytes that weigh the values' bytes.
class Shares {
 public:
  explicit Shares(int64_t size)
      : key_steps_(size),
        offsets_(size, kNever),
        inverses_(size),
        dither_(size),
        scores_(rounded_up(size, kByteLanes)) {
    // Beside a key that takes most of the attention, plain rounding would drop all the others.
    for (int64_t i = 0; i < size; ++i) {
      const double turns = static_cast<double>(i) * std::numbers::phi;
      dither_[i] = static_cast<float>(turns - std::floor(turns));
    }
  }

  int64_t bytes_in_a_row() const { return std::ssize(scores_); }

  /// A value's step goes into its share, since the product sums over the values.
  void prepare(const float* key_steps, const float* value_steps, int64_t keys) {
    std::copy_n(key_steps, keys, key_steps_.begin());
    for (int64_t i = 0; i < keys; ++i) {
      offsets_[i] = std::log2(value_steps[i]);
      inverses_[i] = 1 / value_steps[i];
    }
  }

  /// Returns what the weighted sum must be divided by.
  float operator()(const std::int32_t* sums, float query_step, std::uint8_t* bytes) {
    const int64_t size = std::ssize(dither_);
    float* scores = scores_.data();
    const float top =
        rows::highest(size, [=, steps = key_steps_.data(), offsets = offsets_.data()](int64_t i) {
          return scores[i] = (static_cast<float>(sums[i]) * query_step * steps[i]) + offsets[i];
        });
    const float total = simd::sum<float>(
        size, [=, inverses = inverses_.data(), dither = dither_.data()](int64_t i) {
          const float power = rows::exp2(scores[i] - top);
          scores[i] = (power * kShareLevels) + dither[i];
          return power * inverses[i];
        });
    const int64_t length = bytes_in_a_row();
#pragma omp simd
    for (int64_t i = 0; i < length; ++i)
      bytes[i] = static_cast<std::uint8_t>(static_cast<std::int32_t>(scores[i]));
    return total * kShareLevels;
  }

 private:
  std::vector<float> key_steps_;
  std::vector<float> offsets_;
  std::vector<float> inverses_;
  std::vector<float> dither_;
  std::vector<float> scores_;
};

}  // namespace

FloatAttention::FloatAttention(AttentionSizes sizes)
    : sizes_(sizes), projected_(at::empty({sizes.images, sizes.tokens, 3 * sizes.width()})) {}

void FloatAttention::store(int64_t row, const float* projected) {
  const int64_t size = 3 * sizes_.width();
  std::copy_n(projected, size, projected_.mutable_data_ptr<float>() + (row * size));
}

Tensor FloatAttention::mix(int64_t queries) const {
  const auto [images, keys, heads, head_size] = sizes_;
  const int64_t padded = rounded_up(keys, kFloatLanes);
  Tensor result = at::empty({images, queries, sizes_.width()});
  at::parallel_for(0, images * heads, 1, [&](int64_t begin, int64_t end) {
    const Tensor scores = at::empty({queries, padded});
    scores.slice(1, keys).fill_(kNever);
    const Tensor shares = at::empty({queries, padded});
    std::vector<float> totals(queries);
    for (int64_t job = begin; job < end; ++job) {
      const auto part = [&](const Tensor& all, int64_t index) {
        return all[job / heads].narrow(1, ((index * heads) + (job % heads)) * head_size, head_size);
      };
      multiply(part(projected_, 0).slice(0, 0, queries), Factor::of(part(projected_, 1).t()),
               scores.slice(1, 0, keys));
      simd::run([&, from = scores.const_data_ptr<float>(), to = shares.mutable_data_ptr<float>()] {
        for (int64_t row = 0; row < queries; ++row)
          totals[row] = rows::powers(from + (row * padded), padded, to + (row * padded));
      });
      const Tensor mixed = part(result, 0);
      multiply(shares.slice(1, 0, keys), Factor::of(part(projected_, 2)), mixed);
      divide_rows<float>(mixed, totals, mixed);
    }
  });
  return result;
}

Int8Attention::Int8Attention(AttentionSizes sizes)
    : sizes_(sizes),
      levels_(at::empty({sizes.images, 3 * sizes.heads, sizes.tokens, sizes.head_size}, at::kChar)),
      steps_(at::empty({sizes.images, 3 * sizes.heads, sizes.tokens})) {}

void Int8Attention::store(int64_t row, const float* projected) {
  simd::run([=, sizes = sizes_, levels = levels_.mutable_data_ptr<std::int8_t>(),
             steps = steps_.mutable_data_ptr<float>()] {
    const int64_t parts = 3 * sizes.heads;
    const int64_t size = sizes.head_size;
    const int64_t first = (row / sizes.tokens * parts * sizes.tokens) + (row % sizes.tokens);
    for (int64_t part = 0; part < parts; ++part) {
      const float* from = projected + (part * size);
      const float top = rows::largest(size, [=](int64_t i) { return std::abs(from[i]); });
      steps[first + (part * sizes.tokens)] = (top / 127) + kLeastStep;
    }
    for (int64_t part = 0; part < parts; ++part) {
      const float* from = projected + (part * size);
      const int64_t place = first + (part * sizes.tokens);
      std::int8_t* to = levels + (place * size);
      const float inverse = 1 / steps[place];
#pragma omp simd
      for (int64_t i = 0; i < size; ++i) to[i] = rows::level(from[i] * inverse);
    }
  });
}

Tensor Int8Attention::mix(int64_t queries) const {
  const auto [images, keys, heads, head_size] = sizes_;
  const int64_t padded = rounded_up(keys, kFloatLanes);
  Tensor result = at::empty({images, queries, sizes_.width()});
  at::parallel_for(0, images * heads, 1, [&](int64_t begin, int64_t end) {
    const Tensor scores = at::empty({queries, padded}, at::kInt);
    Shares shares(padded);
    const Tensor bytes = at::empty({queries, shares.bytes_in_a_row()}, at::kByte);
    const Tensor mixed = at::empty({queries, head_size}, at::kInt);
    std::vector<float> totals(queries);
    for (int64_t job = begin; job < end; ++job) {
      const auto part = [&](const Tensor& all, int64_t index) {
        return all[job / heads][(index * heads) + (job % heads)];
      };
      const auto steps = [&](int64_t index) { return part(steps_, index).const_data_ptr<float>(); };
      multiply(part(levels_, 0).slice(0, 0, queries), Factor::of(part(levels_, 1).t()),
               scores.slice(1, 0, keys));
      shares.prepare(steps(1), steps(2), keys);
      simd::run([&, from = scores.const_data_ptr<std::int32_t>(), query_steps = steps(0),
                 to = bytes.mutable_data_ptr<std::uint8_t>()] {
        for (int64_t row = 0; row < queries; ++row)
          totals[row] =
              shares(from + (row * padded), query_steps[row], to + (row * shares.bytes_in_a_row()));
      });
      multiply(bytes.slice(1, 0, keys), Factor::of(part(levels_, 2)), mixed);
      divide_rows<std::int32_t>(mixed, totals,
                                result[job / heads].narrow(1, job % heads * head_size, head_size));
    }
  });
  return result;
}

}  // namespace reverie::onednn
