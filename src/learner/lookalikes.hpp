#pragma once

#include <string>
#include <vector>

namespace reverie {

/// Pairs of names that may be meant as one: they differ only in case, punctuation or a plural, or
/// by one slip of the keyboard. The second of each is at position `first_new` or later.
std::vector<std::pair<std::string, std::string>> lookalikes(const std::vector<std::string>& names,
                                                            std::size_t first_new);

}  // namespace reverie
