#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/json.hpp"

// Requests and replies, apart from the HTTP library.

namespace reverie::serving {

struct Request {
  std::multimap<std::string, std::string> query;
  std::map<std::string, std::string> headers;  ///< With names in lower case.
  std::vector<std::string> path_parts;         ///< What the route's groups matched.
  /// The body, or each part of a multipart form.
  std::vector<std::string> files;

  /// "" if there is none.
  std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

struct Reply {
  std::string body;
  std::string type;
  std::map<std::string, std::string> headers = {};

  static Reply of(const Json& value) { return {text_of(value) + '\n', "application/json"}; }
};

}  // namespace reverie::serving
