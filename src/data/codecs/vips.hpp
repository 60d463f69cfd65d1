#pragma once

#include <string>
#include <vips/vips8>

namespace reverie {

/// Starts libvips, once.
void start_vips();

/// The first line of a libvips error.
std::string vips_message(const vips::VError& error);

}  // namespace reverie
