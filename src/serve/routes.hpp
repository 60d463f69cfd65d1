#pragma once

#include "serve/batcher.hpp"
#include "serve/message.hpp"

namespace reverie::serving {

/// What the routes work on.
struct Service {
  std::string name;  ///< The model file's, without its ending.
  LiveModel model;
  Metrics metrics = {};
  Batcher batcher{metrics};
  Worker slow_reads = {};  ///< For explanations and exports, which must not hold up predictions.
};

struct Route {
  enum class Kind : std::uint8_t {
    open,     ///< GET, with no token: it tells nothing of the model.
    read,     ///< GET
    predict,  ///< POST
    change,   ///< POST
  };

  Kind kind;
  std::string name;  ///< For metrics.
  std::string pattern;
  std::function<Reply(Request)> answer;
};

/// Our own API, which page/openapi.json describes, and the page.
std::vector<Route> own_routes(Service& service);

/// The Open Inference Protocol (KServe V2), with its extension for binary tensors.
std::vector<Route> inference_routes(Service& service);

/// The files of page/, by name.
std::map<std::string, std::string> page_files();

}  // namespace reverie::serving
