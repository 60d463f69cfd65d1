#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "core/tensor.hpp"
#include "reverie/dataset.hpp"

namespace reverie::exporting {

/// An ONNX graph that is being built, at opset 17. Values are known by their names.
class Graph {
 public:
  using Attribute = std::variant<int64_t, float, std::vector<int64_t>>;
  /// A tensor becomes a constant: of int64 if it is that, and else of floats.
  using Input = std::variant<std::string, Tensor>;

  static constexpr const char* kInput = "images";

  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  /// Adds a node, and returns its output.
  std::string operator()(const std::string& operation, const std::vector<Input>& inputs,
                         const std::map<std::string, Attribute>& attributes = {});

  std::string to_float(const std::string& value);

  /// The file's bytes, for a graph from any number of images to `probabilities`.
  std::string finish(ImageShape input, const std::string& probabilities, int64_t classes,
                     const std::map<std::string, std::string>& metadata);

 private:
  struct Proto;
  std::unique_ptr<Proto> proto_;
};

}  // namespace reverie::exporting
