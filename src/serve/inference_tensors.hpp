#pragma once

#include "serve/message.hpp"

// Tensors as the Open Inference Protocol sends them: as JSON, or as bytes after the JSON.

namespace reverie::serving {

/// The header that says where the JSON ends.
inline constexpr const char* kJsonLengthHeader = "inference-header-content-length";

/// `input` is the tensor's JSON, and `binary` what follows all the JSON.
Dataset images_in(const nlohmann::json& input, std::string_view binary);

/// The values of a tensor of this datatype (BYTES, FP32 or BOOL), as bytes.
std::string to_binary(const std::string& datatype, const Json& values);

}  // namespace reverie::serving
