#include "export/graph.hpp"

#include <onnx/onnx_pb.h>

#include "core/fail.hpp"

namespace reverie::exporting {
namespace {

constexpr int kOpset = 17;
constexpr int kFileVersion = 8;
constexpr int64_t kLeastQuantisedWeights = 1024;

int type_code(at::ScalarType type) {
  static const std::map<at::ScalarType, int> codes = {
      {at::kByte, onnx::TensorProto::UINT8},    {at::kChar, onnx::TensorProto::INT8},
      {at::kUInt16, onnx::TensorProto::UINT16}, {at::kInt, onnx::TensorProto::INT32},
      {at::kLong, onnx::TensorProto::INT64},    {at::kFloat, onnx::TensorProto::FLOAT}};
  return codes.at(type);
}

void describe(onnx::ValueInfoProto& value, const std::string& name, at::ScalarType type,
              const std::vector<const char*>& free_axes, const std::vector<int64_t>& sizes) {
  value.set_name(name);
  onnx::TypeProto::Tensor& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(type_code(type));
  for (const char* axis : free_axes) tensor.mutable_shape()->add_dim()->set_dim_param(axis);
  for (const int64_t size : sizes) tensor.mutable_shape()->add_dim()->set_dim_value(size);
}

std::string add_constant(onnx::GraphProto& graph, const Tensor& tensor) {
  const bool whole = tensor.scalar_type() == at::kLong || tensor.scalar_type() == at::kChar;
  const Tensor values = tensor.to(at::kCPU, whole ? tensor.scalar_type() : at::kFloat).contiguous();
  onnx::TensorProto& constant = *graph.add_initializer();
  constant.set_name(fmt::format("constant{}", graph.initializer_size()));
  constant.set_data_type(type_code(values.scalar_type()));
  for (const int64_t size : values.sizes()) constant.add_dims(size);
  constant.set_raw_data(static_cast<const char*>(values.const_data_ptr()), values.nbytes());
  return constant.name();
}

}  // namespace

struct Graph::Proto {
  onnx::ModelProto model;
};

Graph::Graph(bool int8) : proto_(std::make_unique<Proto>()), int8_(int8) {}
Graph::~Graph() = default;

std::string Graph::operator()(const std::string& operation, const std::vector<Input>& inputs,
                              const std::map<std::string, Attribute>& attributes) {
  onnx::GraphProto& graph = *proto_->model.mutable_graph();
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(operation);
  node.add_output(fmt::format("{}{}", operation, graph.node_size()));
  for (const Input& input : inputs) {
    const auto* name = std::get_if<std::string>(&input);
    node.add_input(name != nullptr ? *name : add_constant(graph, std::get<Tensor>(input)));
  }
  for (const auto& [name, value] : attributes) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    if (const auto* whole = std::get_if<int64_t>(&value)) {
      attribute.set_type(onnx::AttributeProto::INT);
      attribute.set_i(*whole);
    } else if (const auto* real = std::get_if<float>(&value)) {
      attribute.set_type(onnx::AttributeProto::FLOAT);
      attribute.set_f(*real);
    } else {
      attribute.set_type(onnx::AttributeProto::INTS);
      for (const int64_t each : std::get<std::vector<int64_t>>(value)) attribute.add_ints(each);
    }
  }
  return node.output(0);
}

std::string Graph::to_float(const std::string& value) {
  return (*this)("Cast", {value}, {{"to", int64_t{onnx::TensorProto::FLOAT}}});
}

Graph::Input Graph::weights(const Tensor& values, int64_t outputs) {
  if (!int8_ || values.numel() < kLeastQuantisedWeights) return values;
  const Tensor rows = values.to(at::kFloat).movedim(outputs, -1);
  const Tensor scales = (rows.abs().flatten(0, -2).amax(0) / 127).clamp_min(1e-30);
  const Tensor bytes = (rows / scales).round().to(at::kChar).movedim(-1, outputs);
  // Runtimes fold this once, on loading. DequantizeLinear would run for every batch.
  std::vector<int64_t> sizes(values.dim(), 1);
  sizes[outputs] = -1;
  return (*this)("Mul", {(*this)("Cast", {bytes}, {{"to", int64_t{onnx::TensorProto::FLOAT}}}),
                         scales.view(sizes)});
}

void Graph::add_input(at::ScalarType type, int64_t channels) {
  describe(*proto_->model.mutable_graph()->add_input(), kInput, type, {"batch", "height", "width"},
           {channels});
}

void Graph::add_output(const std::string& name, const std::string& value,
                       const std::vector<int64_t>& sizes) {
  (*this)("Identity", {value});
  onnx::GraphProto& graph = *proto_->model.mutable_graph();
  graph.mutable_node(graph.node_size() - 1)->set_output(0, name);
  describe(*graph.add_output(), name, at::kFloat, {"batch"}, sizes);
}

std::string Graph::finish(const std::map<std::string, std::string>& metadata) {
  onnx::ModelProto& model = proto_->model;
  model.mutable_graph()->set_name("reverie");
  model.set_ir_version(kFileVersion);
  model.set_producer_name("reverie");
  model.add_opset_import()->set_version(kOpset);
  for (const auto& [key, value] : metadata) {
    onnx::StringStringEntryProto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  if (model.ByteSizeLong() > std::numeric_limits<int>::max())
    fail("the model is over ONNX's limit of 2 GB for one file");
  return model.SerializeAsString();
}

}  // namespace reverie::exporting
