#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "export/input.hpp"
#include "export/layers.hpp"
#include "learner/operating_point.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

using exporting::Graph;
using exporting::number;
using Sizes = std::vector<int64_t>;

/// What Novelty::scorer() computes, from features less the form's origin.
std::string add_novelty(Graph& op, const std::string& x, const Novelty::Form& form) {
  const int64_t classes = form.limits.size(0);
  const std::string products =
      op("Add", {op("MatMul", {x, op.weights(form.weight.t(), 1)}), form.bias});
  // Each class's row lists the columns of its directions, and then -1: a column of zeros.
  const Tensor counts = form.owners.bincount({}, classes).unsqueeze(1);
  const Tensor places = at::arange(std::max<int64_t>(1, counts.max().item<int64_t>()));
  const Tensor columns =
      at::where(places < counts, classes + counts.cumsum(0) - counts + places, -1);
  const std::string along = op(
      "ReduceSumSquare",
      {op("Gather", {op("Pad", {products, index_tensor({0, 0, 0, 1})}), columns}, {{"axis", 1}})},
      {{"axes", Sizes{2}}, {"keepdims", 0}});
  const std::string closeness =
      op("Add", {op("Gather", {products, at::arange(classes)}, {{"axis", 1}}), along});
  const std::string distances =
      op("Sub", {op("ReduceSumSquare", {x}, {{"axes", Sizes{1}}}), closeness});
  return op("Max", {op("ReduceMin", {op("Div", {distances, form.limits})},
                       {{"axes", Sizes{1}}, {"keepdims", 0}}),
                    number(0)});
}

/// The same head for features less `origin`. Rounded weights then err in proportion to how far an
/// image is from the classes, and not from zero.
Quadratic about(Quadratic head, const Tensor& origin) {
  for (Linear* part : {&head.linear, &head.projections}) {
    if (part->weight.defined()) part->bias = part->bias + part->weight.mv(origin);
  }
  return head;
}

}  // namespace

std::string Learner::onnx(bool int8) const {
  const ModelRecord& record = trained().record;
  if (record.input.is_vectors()) fail("only a model of images can be exported");
  const Engine engine({.precision = "fp32",
                       .fused = false,
                       .on_progress = runtime_.on_progress,
                       .on_warning = runtime_.on_warning});
  // Built anew, since the learner's own backbone may be in bf16.
  const auto method = rebuild(record, tensors_of(trained().slots()), at::kCPU);
  Network trunk = frozen(method->network(engine));
  Network last_layer{{trunk.layers.back()}};
  trunk.layers.pop_back();
  const Tensor example =
      at::zeros({1, record.input.channels, record.input.height, record.input.width});

  Graph op(int8);
  std::string features =
      exporting::add_network(op, trunk, exporting::add_input(op, record), example, engine);
  std::string novelty;
  if (const StatisticalMethod* statistical = method->statistical()) {
    const Novelty::Form form = statistical->head().novelty.form();
    const std::string own = op("Slice", {features, index_tensor({0}),
                                         index_tensor({form.origin.size(0)}), index_tensor({1})});
    const std::string centred = op("Sub", {own, form.origin});
    novelty = add_novelty(op, centred, form);
    if (const auto* head = std::get_if<Quadratic>(&last_layer.layers[0].kind);
        head != nullptr && head->linear.weight.size(1) == form.origin.size(0)) {
      last_layer = sequence(about(*head, form.origin));
      features = centred;
    }
  }
  const std::string logits =
      exporting::add_network(op, last_layer, features, forward(trunk, example, {engine}), engine);
  const std::string probabilities =
      op("Softmax", {op("Add", {logits, logit_offsets(record.operating_point, record.classes)})});
  op.add_output("probabilities", probabilities, {std::ssize(record.classes)});
  if (!novelty.empty()) op.add_output("novelty", novelty, {});
  if (const double least = record.operating_point.least_confidence; least > 0) {
    const std::string confidence =
        op("ReduceMax", {probabilities}, {{"axes", Sizes{1}}, {"keepdims", 0}});
    op.add_output("review", op.to_float(op("Less", {confidence, number(least)})), {});
  }

  std::map<std::string, std::string> metadata = {{"classes", nlohmann::json(record.classes).dump()},
                                                 {"method", record.method}};
  if (const auto& range = record.pixels.range; range && record.pixels.has_own_range())
    metadata["range"] = nlohmann::json{range->black, range->white}.dump();
  return op.finish(metadata);
}

}  // namespace reverie
