// What stands in for ops/onednn/ in a build without oneDNN 3.

#include "core/fail.hpp"
#include "ops/convolution.hpp"
#include "ops/int8_block.hpp"

namespace reverie {

std::shared_ptr<PackedWeights> new_packed_weights() {
  return nullptr;
}

Tensor convolve_fused(const Tensor& input, const Convolution& how) {
  return convolve_plain(input, how);
}

bool has_int8_blocks() {
  return false;
}

BlockFunction int8_block(const BlockWeights& /*weights*/) {
  fail("this build has no int8 products");
}

}  // namespace reverie
