#pragma once

#include <shared_mutex>
#include <string>
#include <vips/vips8>

namespace reverie {

/// Starts libvips, once.
void start_vips();

/// Whoever reads a message from libvips holds this alone, and whoever may leave one shares it.
std::shared_mutex& vips_errors();

/// A libvips error on one line.
std::string vips_message(const vips::VError& error);

}  // namespace reverie
