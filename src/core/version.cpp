#include "reverie/version.hpp"

namespace reverie {

const char* version() {
  return REVERIE_VERSION;
}

}  // namespace reverie
