// Takes the place of this folder when REVERIE_ONNX is off.

#include "core/fail.hpp"
#include "reverie/learner.hpp"

namespace reverie {

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
std::string Learner::onnx(bool /*int8*/) const {
  fail("cannot export: this build has REVERIE_ONNX off");
}

}  // namespace reverie
