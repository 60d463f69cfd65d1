#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "export/layers.hpp"
#include "learner/model.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

using exporting::Graph;

/// conform() and to_input(), with the same rounding to bytes after each stage.
std::string add_input(Graph& op, ImageShape from, ImageShape to) {
  const auto number = [](double value) { return at::full({}, value, at::kFloat); };
  const auto rounded = [&](const std::string& value) {
    return op("Clip", {op("Round", {value}), number(0), number(255)});
  };
  std::string x =
      op("Transpose", {op.to_float(Graph::kInput)}, {{"perm", std::vector<int64_t>{0, 3, 1, 2}}});
  if (from.width != to.width) x = rounded(op("MatMul", {x, stretch_matrix(from, to, 3)}));
  if (from.height != to.height) x = rounded(op("MatMul", {stretch_matrix(from, to, 2).t(), x}));
  if (from.channels > to.channels) x = rounded(op("Conv", {x, luma().view({1, 3, 1, 1})}));
  if (from.channels < to.channels) x = op("Concat", {x, x, x}, {{"axis", 1}});
  return op("Sub", {op("Div", {x, number(127.5)}), number(1)});
}

}  // namespace

void Learner::export_onnx(const fs::path& path) const {
  check_output(path, {".onnx"});
  const ModelRecord& record = trained().record;
  if (record.input.is_vectors()) fail("only a model of images can be exported");
  const Engine engine({.precision = "fp32",
                       .fused = false,
                       .on_progress = runtime_.on_progress,
                       .on_warning = runtime_.on_warning});
  // Built anew, since the learner's own backbone may be in bf16.
  const auto method = rebuild(record, tensors_of(trained().slots()), at::kCPU);
  const ImageShape given = record.native.height > 0 ? record.native : record.input;
  const Tensor example =
      at::zeros({1, record.input.channels, record.input.height, record.input.width});

  Graph graph;
  const std::string logits =
      exporting::add_network(graph, frozen(method->network(engine)),
                             add_input(graph, given, record.input), example, engine);
  write_file(
      path,
      graph.finish(given, graph("Softmax", {logits}), std::ssize(record.classes),
                   {{"classes", nlohmann::json(record.classes).dump()}, {"method", record.method}}),
      trained().access);
}

}  // namespace reverie
