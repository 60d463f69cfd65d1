#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "core/tensor.hpp"

namespace reverie::exporting {

/// An ONNX graph that is being built, at opset 17. Values are known by their names.
class Graph {
 public:
  using Attribute = std::variant<int64_t, float, std::vector<int64_t>>;
  /// A tensor becomes a constant: of int64 or int8 if it is that, and else of floats.
  using Input = std::variant<std::string, Tensor>;

  static constexpr const char* kInput = "images";

  /// With `int8`, weights() stores each large matrix in bytes.
  explicit Graph(bool int8);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  /// Adds a node, and returns its output.
  std::string operator()(const std::string& operation, const std::vector<Input>& inputs,
                         const std::map<std::string, Attribute>& attributes = {});

  std::string to_float(const std::string& value);

  /// A constant whose axis `outputs` runs over a layer's outputs. Each of those has its own scale.
  Input weights(const Tensor& values, int64_t outputs);

  /// The input is any number of images of any one size.
  void add_input(at::ScalarType type, int64_t channels);

  /// `sizes` are those after the batch's.
  void add_output(const std::string& name, const std::string& value,
                  const std::vector<int64_t>& sizes);

  /// The file's bytes.
  std::string finish(const std::map<std::string, std::string>& metadata);

 private:
  struct Proto;
  std::unique_ptr<Proto> proto_;
  bool int8_;
};

/// A scalar constant.
inline Tensor number(double value) {
  return at::full({}, value, at::kFloat);
}

}  // namespace reverie::exporting
