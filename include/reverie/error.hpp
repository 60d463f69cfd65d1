#pragma once

#include <stdexcept>

namespace reverie {

/// Any failure. The message is one line that names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong call: an unknown name, or a value outside its range.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Another process holds the WriteLock.
class BusyError : public Error {
 public:
  using Error::Error;
};

}  // namespace reverie
