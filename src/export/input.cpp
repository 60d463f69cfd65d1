#include "export/input.hpp"

namespace reverie::exporting {
namespace {

using Name = std::string;

/// [to, from]: each pixel's share in each resized one, for a length `from` that the graph is told.
/// The filter is a triangle or Keys' cubic with a = -0.5, widened to antialias a reduction. ONNX's
/// own Resize does that only from opset 18, and few runtimes have it.
Name resize_matrix(Graph& op, const Name& from, int64_t to, const Name& is_cubic) {
  const Name scale = op("Div", {from, number(static_cast<double>(to))});
  const Name centres = op("Mul", {(at::arange(to) + 0.5).unsqueeze(1), scale});
  const Name gaps = op("Abs", {op("Sub", {op("Range", {number(0.5), from, number(1)}), centres})});
  const Name x = op("Min", {op("Div", {gaps, op("Max", {scale, number(1)})}), number(2)});
  const auto polynomial = [&](std::initializer_list<double> coefficients) {
    Graph::Input sum = number(0);
    for (const double each : coefficients) sum = op("Add", {op("Mul", {x, sum}), number(each)});
    return sum;
  };
  const Name cubic = op("Where", {op("Less", {x, number(1)}), polynomial({1.5, -2.5, 0, 1}),
                                  polynomial({-0.5, 2.5, -4, 2})});
  const Name shares = op("Where", {is_cubic, cubic, op("Relu", {op("Sub", {number(1), x})})});
  return op("Div", {shares, op("ReduceSum", {shares, index_tensor({1})})});
}

/// Samples come as bytes, unless the model has a range of its own for them.
at::ScalarType input_type(const PixelRule& rule) {
  if (!rule.has_own_range()) return at::kByte;
  if (rule.type == "uint16") return at::kUInt16;
  return rule.type == "integer" ? at::kInt : at::kFloat;
}

}  // namespace

Name add_input(Graph& op, const ModelRecord& record) {
  const ImageShape to = record.input;
  const int64_t channels = record.native.height > 0 ? record.native.channels : to.channels;
  op.add_input(input_type(record.pixels), channels);
  const auto rounded = [&](const Name& value) {
    return op("Clip", {op("Round", {value}), number(0), number(255)});
  };
  Name x =
      op("Transpose", {op.to_float(Graph::kInput)}, {{"perm", std::vector<int64_t>{0, 3, 1, 2}}});
  if (const auto& range = record.pixels.range; range && record.pixels.has_own_range()) {
    x = op("Mul",
           {op("Sub", {x, number(range->black)}), number(255 / (range->white - range->black))});
    x = rounded(op("Where", {op("IsNaN", {x}), number(0), x}));
  }

  const Name sizes = op.to_float(op("Shape", {Graph::kInput}));
  const Name height = op("Gather", {sizes, at::full({}, 1, at::kLong)});
  const Name width = op("Gather", {sizes, at::full({}, 2, at::kLong)});
  const Name is_cubic =
      op("Less", {op("Mul", {height, width}), number(cubic_below(to, record.pixels))});
  x = rounded(op("MatMul", {x, op("Transpose", {resize_matrix(op, width, to.width, is_cubic)})}));
  x = rounded(op("MatMul", {resize_matrix(op, height, to.height, is_cubic), x}));
  if (channels > to.channels) x = rounded(op("Conv", {x, luma().view({1, 3, 1, 1})}));
  if (channels < to.channels) x = op("Concat", {x, x, x}, {{"axis", 1}});
  return op("Sub", {op("Div", {x, number(127.5)}), number(1)});
}

}  // namespace reverie::exporting
