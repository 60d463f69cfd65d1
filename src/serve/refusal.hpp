#pragma once

#include <cstdint>
#include <string>

#include "reverie/error.hpp"

namespace reverie::serving {

enum class Status : std::uint16_t {
  bad_request = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  conflict = 409,
  too_large = 413,
  unprocessable = 422,
  too_many_requests = 429,
  failed = 500,
  unavailable = 503,
};

/// An error that knows its HTTP status.
class Refusal : public Error {
 public:
  Refusal(Status status, const std::string& cause) : Error(cause), status_(status) {}

  Status status() const { return status_; }

 private:
  Status status_;
};

}  // namespace reverie::serving
