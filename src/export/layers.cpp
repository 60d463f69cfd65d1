// What each kind of layer is in ONNX's operations. The architectures are not repeated here.

#include "export/layers.hpp"

#include <cmath>
#include <numbers>

#include "core/fail.hpp"

namespace reverie::exporting {
namespace {

using Sizes = std::vector<int64_t>;
using Name = std::string;

struct Writer {
  Graph& op;
  Pass pass;
  Name condition;
  Name x;
  Tensor example;

  Name through(const Network& network) const {
    Writer inner = *this;
    for (const Layer& layer : network.layers) {
      inner.x = std::visit(inner, layer.kind);
      inner.example = forward(Network{{layer}}, inner.example, pass);
    }
    return inner.x;
  }

  /// A size of 0 keeps that axis.
  Name reshape(const Name& value, const Sizes& sizes) const {
    return op("Reshape", {value, index_tensor(sizes)});
  }
  Name transpose(const Name& value, const Sizes& order) const {
    return op("Transpose", {value}, {{"perm", order}});
  }
  Name flat(const Name& map) const { return reshape(transpose(map, {0, 2, 3, 1}), {0, -1}); }
  Name with_column(const Name& rows, double value) const {
    return op("Pad", {rows, index_tensor({0, 0, 0, 1}), number(value)});
  }

  Name affine(const Name& value, const Tensor& scale, const Tensor& shift) const {
    return op("Add", {op("Mul", {value, scale}), shift});
  }

  Name dense(const Weights& layer, const Name& input) const {
    const Name product = op("MatMul", {input, op.weights(layer.weight.t(), 1)});
    return layer.bias.defined() ? op("Add", {product, layer.bias}) : product;
  }

  /// Over the last axis, which stays. Some runtimes' own operation overflows.
  Name log_sum(const Name& value) const {
    const Name top = op("ReduceMax", {value}, {{"axes", Sizes{-1}}});
    const Name sum = op("ReduceSum", {op("Exp", {op("Sub", {value, top})}), index_tensor({-1})});
    return op("Add", {op("Log", {sum}), top});
  }

  template <class Kind>
  Name operator()(const Kind& /*layer*/) const {
    fail("the network has a layer that cannot be exported");
  }

  Name operator()(const Conv& layer) const {
    std::vector<Graph::Input> inputs = {x, op.weights(layer.weight, 0)};
    if (layer.bias.defined()) inputs.emplace_back(layer.bias);
    return op("Conv", inputs,
              {{"strides", Sizes(2, layer.stride)}, {"pads", Sizes(4, layer.weight.size(2) / 2)}});
  }

  Name operator()(const Linear& layer) const { return dense(layer, x); }
  Name operator()(const Dense& layer) const { return dense(layer, x); }

  Name operator()(const BatchNorm& layer) const {
    return op("BatchNormalization",
              {x, layer.gain, layer.shift, layer.running.mean, layer.running.variance},
              {{"epsilon", static_cast<float>(kNormEpsilon)}});
  }

  Name operator()(const LeakyRelu& layer) const {
    return layer.slope == 0 ? op("Relu", {x})
                            : op("LeakyRelu", {x}, {{"alpha", static_cast<float>(layer.slope)}});
  }

  Name operator()(const Tanh& /*layer*/) const { return op("Tanh", {x}); }
  Name operator()(const SquareRoot& /*layer*/) const {
    return op("Sqrt", {op("Add", {x, number(SquareRoot::kOffset)})});
  }
  Name operator()(const AveragePool& /*layer*/) const {
    return op("AveragePool", {x}, {{"kernel_shape", Sizes{2, 2}}, {"strides", Sizes{2, 2}}});
  }

  Name operator()(const MaxPool& layer) const {
    return op("MaxPool", {x},
              {{"kernel_shape", Sizes(2, layer.window)},
               {"strides", Sizes{2, 2}},
               {"pads", Sizes(4, layer.padding)}});
  }

  /// Cells may overlap, so the pooling is a product with the matrix of what it does to each pixel.
  Name operator()(const GridPool& layer) const {
    const Tensor matrix = layer.shares(example.size(2), example.size(3)).t();
    return reshape(transpose(op("MatMul", {reshape(x, {0, 0, -1}), matrix}), {0, 2, 1}), {0, -1});
  }

  Name operator()(const Flatten& /*layer*/) const { return flat(x); }
  Name operator()(const Rescale& layer) const {
    return affine(x, number(layer.scale), number(layer.shift));
  }
  Name operator()(const RescaleChannels& layer) const {
    return affine(x, layer.scale, layer.shift);
  }
  Name operator()(const Dropout& /*layer*/) const { return x; }
  Name operator()(const Residual& layer) const {
    return op("Add", {through(layer.main), through(layer.shortcut)});
  }

  Name operator()(const Concat& layer) const {
    std::vector<Graph::Input> parts;
    parts.reserve(layer.branches.size());
    for (const Network& branch : layer.branches) parts.emplace_back(through(branch));
    return op("Concat", parts, {{"axis", 1}});
  }

  /// The views go through as one batch, so that the file holds the weights once.
  Name operator()(const Views& layer) const {
    const auto mirror = [&](const Name& map) {
      return op("Gather", {map, at::arange(example.size(3)).flip(0)}, {{"axis", 3}});
    };
    const bool turns = layer.kind == Views::Kind::turns;
    std::vector<Graph::Input> views = {x};
    for (Name view = x; std::ssize(views) < (turns ? 4 : 2); views.emplace_back(view)) {
      view = turns ? transpose(mirror(view), {0, 1, 3, 2}) : mirror(view);
    }
    Writer inner = *this;
    inner.x = op("Concat", views, {{"axis", 0}});
    const Name each = reshape(inner.through(layer.body),
                              {std::ssize(views), -1, forward(layer.body, example, pass).size(1)});
    return turns ? reshape(transpose(each, {1, 0, 2}), {0, -1})
                 : op("ReduceMean", {each}, {{"axes", Sizes{0}}, {"keepdims", 0}});
  }

  Name operator()(const PatchEmbedding& layer) const {
    const Tensor kernel =
        layer.projection.weight.unflatten(1, {layer.patch, layer.patch, -1}).permute({0, 3, 1, 2});
    const Name map = op("Conv", {x, op.weights(kernel, 0)}, {{"strides", Sizes(2, layer.patch)}});
    const Name tokens = op("Pad", {transpose(reshape(map, {0, 0, -1}), {0, 2, 1}),
                                   index_tensor({0, layer.leading_tokens.size(0), 0, 0, 0, 0})});
    return op("Add", {tokens, at::cat({layer.leading_tokens, layer.positions})});
  }

  Name operator()(const LayerNorm& layer) const {
    return op("LayerNormalization", {x, layer.gain, layer.shift},
              {{"epsilon", static_cast<float>(layer.epsilon)}});
  }

  Name operator()(const Attention& layer) const {
    const auto heads = [&](int64_t part, double scale, const Sizes& order) {
      const Weights own{layer.query_key_value.weight.chunk(3)[part] * scale,
                        layer.query_key_value.bias.chunk(3)[part] * scale};
      return transpose(reshape(dense(own, x), {0, 0, -1, layer.head_size}), order);
    };
    const Name scores =
        op("MatMul", {heads(0, 1 / std::sqrt(static_cast<double>(layer.head_size)), {0, 2, 1, 3}),
                      heads(1, 1, {0, 2, 3, 1})});
    const Name mixed = op("MatMul", {op("Softmax", {scores}), heads(2, 1, {0, 2, 1, 3})});
    return dense(layer.output, reshape(transpose(mixed, {0, 2, 1, 3}), {0, 0, -1}));
  }

  Name operator()(const AttentionPool& layer) const {
    const auto heads = [&](int64_t part, const Sizes& order) {
      const Weights own{layer.key_value.weight.chunk(2)[part], layer.key_value.bias.chunk(2)[part]};
      return transpose(reshape(dense(own, x), {0, 0, -1, layer.query.size(1)}), order);
    };
    const Tensor query =
        layer.query.unsqueeze(1) / std::sqrt(static_cast<double>(layer.query.size(1)));
    const Name shares = op("Softmax", {op("MatMul", {query, heads(0, {0, 2, 3, 1})})});
    return dense(layer.output, reshape(op("MatMul", {shares, heads(1, {0, 2, 1, 3})}), {0, -1}));
  }

  /// In the forms that runtimes recognise and fuse.
  Name operator()(const Gelu& layer) const {
    const auto by_tanh = [&] {
      const Name cubic = op("Add", {x, op("Mul", {op("Pow", {x, number(3)}), number(0.044715)})});
      return op("Tanh", {op("Mul", {cubic, number(std::sqrt(2 / std::numbers::pi))})});
    };
    const Name curve =
        layer.by_tanh ? by_tanh() : op("Erf", {op("Div", {x, number(std::numbers::sqrt2)})});
    return op("Mul", {op("Mul", {x, op("Add", {curve, number(1)})}), number(0.5)});
  }

  Name operator()(const SwiGlu& /*layer*/) const {
    const int64_t size = example.size(-1) / 2;
    const auto half = [&](int64_t first) {
      return op("Slice",
                {x, index_tensor({first}), index_tensor({first + size}), index_tensor({-1})});
    };
    const Name gate = half(0);
    return op("Mul", {op("Mul", {gate, op("Sigmoid", {gate})}), half(size)});
  }

  Name operator()(const FirstToken& /*layer*/) const {
    return op("Gather", {x, at::zeros({}, at::kLong)}, {{"axis", 1}});
  }

  Name operator()(const MeanToken& layer) const {
    const Name tokens = op("Slice", {x, index_tensor({layer.first}),
                                     index_tensor({example.size(1)}), index_tensor({1})});
    return op("ReduceMean", {tokens}, {{"axes", Sizes{1}}, {"keepdims", 0}});
  }

  Name operator()(const Conditioned& layer) const {
    Writer inner = *this;
    inner.condition = through(layer.condition);
    inner.pass.conditions = {forward(layer.condition, example, pass)};
    return inner.through(layer.body);
  }

  Name operator()(const Condition& /*layer*/) const { return condition; }

  Name operator()(const Generated& layer) const {
    const Name z = op("MatMul", {with_column(condition, 1),
                                 op.weights(layer.generator.transpose(0, 1).flatten(1), 1)});
    const Name weights =
        layer.activation == WeightActivation::gaussian
            ? op("Exp", {op("Neg", {op("Mul", {z, z})})})
            : op(layer.activation == WeightActivation::tanh ? "Tanh" : "Sigmoid", {z});
    return reshape(op("MatMul", {reshape(weights, {0, layer.generator.size(0), -1}),
                                 reshape(with_column(x, 1), {0, -1, 1})}),
                   {0, -1});
  }

  Name operator()(const Centre& /*layer*/) const {
    return op("Sub", {x, op("ReduceMean", {x}, {{"axes", Sizes{1}}})});
  }
  Name operator()(const UnitLength& /*layer*/) const {
    return op("Div", {x, op("Max", {op("ReduceL2", {x}, {{"axes", Sizes{1}}}), number(1e-12)})});
  }
  Name operator()(const LogSoftmax& /*layer*/) const { return op("LogSoftmax", {x}); }

  Name operator()(const GaussianMixture& layer) const {
    const Name gaps =
        op("Sub",
           {reshape(op("MatMul", {x, op.weights(layer.whitening, 1)}), {0, 1, -1}), layer.centres});
    const Name squares = op("ReduceSumSquare", {gaps}, {{"axes", Sizes{2}}, {"keepdims", 0}});
    return op("Add", {log_sum(op("Mul", {squares, number(-0.5)})),
                      layer.whitening.diagonal().log().sum()});
  }

  Name operator()(const Quadratic& layer) const {
    Name scores = dense(layer.linear, x);
    if (!layer.projections.weight.defined()) return scores;
    const int64_t count = layer.widened.size(0);
    const Name shares = reshape(dense(layer.projections, x), {0, count, -1});
    const Name sums = op("ReduceSumSquare", {shares}, {{"axes", Sizes{2}}, {"keepdims", 0}});
    const Tensor places = at::full({layer.linear.bias.size(0)}, count, at::kLong)
                              .index_copy_(0, layer.widened, at::arange(count));
    return op("Add", {scores, op("Gather", {with_column(sums, 0), places}, {{"axis", 1}})});
  }

  /// Every expert runs, and the votes that were not asked for are replaced.
  Name operator()(const Gated& layer) const {
    Writer gate = *this;
    gate.x = through(layer.features);
    gate.example = forward(layer.features, example, pass);
    const Name scores = gate.through(layer.gate);
    std::vector<Graph::Input> best;
    best.reserve(layer.classes.size());
    for (const Tensor& own : layer.classes)
      best.emplace_back(
          op("ReduceMax", {op("Gather", {scores, own}, {{"axis", 1}})}, {{"axes", Sizes{1}}}));
    const Name ranked = op("Concat", best, {{"axis", 1}});
    const Name ahead =
        op("ReduceSum",
           {op.to_float(op("Greater", {reshape(ranked, {0, 1, -1}), reshape(ranked, {0, -1, 1})})),
            index_tensor({2})},
           {{"keepdims", 0}});
    const Name cast =
        op("Gather",
           {op("Less", {ahead, number(static_cast<double>(layer.consulted))}), layer.voters()},
           {{"axis", 1}});
    const Name votes = (*this)(Concat{layer.experts});
    const auto total = [&](const Name& values) {
      return op("ReduceSum", {values, index_tensor({1})});
    };
    const Name mean =
        op("Div", {total(op("Where", {cast, votes, number(0)})), total(op.to_float(cast))});
    return op("Concat", {gate.x, op("Where", {cast, votes, mean})}, {{"axis", 1}});
  }

  Name operator()(const LogSum& layer) const {
    return reshape(
        log_sum(op("Gather", {with_column(x, LogSum::kNothing), layer.inputs}, {{"axis", 1}})),
        {0, -1});
  }
};

}  // namespace

std::string add_network(Graph& graph, const Network& network, const std::string& input,
                        const Tensor& example, const Engine& engine) {
  return Writer{graph, {engine}, "", input, example}.through(network);
}

}  // namespace reverie::exporting
