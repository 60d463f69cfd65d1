#pragma once

#include "data/codecs.hpp"

namespace reverie {

struct NpyArray {
  std::vector<int64_t> shape;
  Tensor values;  ///< Undefined if the array holds text.
  std::vector<std::string> texts;
};

/// Reads NumPy's .npy format. Arrays of Python objects are refused: they are pickles.
NpyArray parse_npy(const ByteReader& reader);

}  // namespace reverie
