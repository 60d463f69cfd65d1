#include "export/graph.hpp"

#include <onnx/onnx_pb.h>

#include "core/fail.hpp"

namespace reverie::exporting {
namespace {

constexpr int kOpset = 17;
constexpr int kFileVersion = 8;

void describe(onnx::ValueInfoProto& value, const std::string& name, int type,
              const std::vector<int64_t>& sizes) {
  value.set_name(name);
  onnx::TypeProto::Tensor& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(type);
  tensor.mutable_shape()->add_dim()->set_dim_param("batch");
  for (const int64_t size : sizes) tensor.mutable_shape()->add_dim()->set_dim_value(size);
}

std::string add_constant(onnx::GraphProto& graph, const Tensor& tensor) {
  const bool whole = tensor.scalar_type() == at::kLong;
  const Tensor values = tensor.to(at::kCPU, whole ? at::kLong : at::kFloat).contiguous();
  onnx::TensorProto& constant = *graph.add_initializer();
  constant.set_name(fmt::format("constant{}", graph.initializer_size()));
  constant.set_data_type(whole ? onnx::TensorProto::INT64 : onnx::TensorProto::FLOAT);
  for (const int64_t size : values.sizes()) constant.add_dims(size);
  constant.set_raw_data(static_cast<const char*>(values.const_data_ptr()), values.nbytes());
  return constant.name();
}

}  // namespace

struct Graph::Proto {
  onnx::ModelProto model;
};

Graph::Graph() : proto_(std::make_unique<Proto>()) {}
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

std::string Graph::finish(ImageShape input, const std::string& probabilities, int64_t classes,
                          const std::map<std::string, std::string>& metadata) {
  (*this)("Identity", {probabilities});
  onnx::ModelProto& model = proto_->model;
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name("reverie");
  graph.mutable_node(graph.node_size() - 1)->set_output(0, "probabilities");
  describe(*graph.add_input(), kInput, onnx::TensorProto::UINT8,
           {input.height, input.width, input.channels});
  describe(*graph.add_output(), "probabilities", onnx::TensorProto::FLOAT, {classes});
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
