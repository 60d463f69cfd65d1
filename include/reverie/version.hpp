#pragma once

namespace reverie {

/// The library's version, as "major.minor.patch".
const char* version();

}  // namespace reverie
