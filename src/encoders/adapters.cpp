#include "encoders/adapters.hpp"

namespace reverie {

Adapters Adapters::none(int64_t width) {
  return {at::empty({0, kRank, width}), at::empty({0, width, kRank})};
}

Adapters Adapters::fresh(int64_t blocks, int64_t width, Random random) {
  return {random.normal({blocks, kRank, width}) / std::sqrt(static_cast<double>(width)),
          at::zeros({blocks, width, kRank})};
}

Network Adapters::layer(int64_t block) const {
  // Keeps the first steps small beside the tokens.
  constexpr double kScale = 0.1;
  const Tensor zeros = down.new_zeros({down.size(2)});
  return sequence(Residual{sequence(LayerNorm{zeros + 1, zeros, 1e-6}, Linear{{down[block]}},
                                    LeakyRelu{0}, Linear{{up[block] * kScale}}),
                           {}});
}

bool Adapters::same_as(const Adapters& other) const {
  return down.cpu().equal(other.down.cpu()) && up.cpu().equal(other.up.cpu());
}

Slots Adapters::slots() {
  return {{"adapters.down", &down, true}, {"adapters.up", &up, true}};
}

}  // namespace reverie
