#pragma once

#include <functional>
#include <optional>
#include <variant>

#include "core/engine.hpp"
#include "core/random.hpp"
#include "ops/convolution.hpp"
#include "ops/generated_linear.hpp"
#include "ops/normalize.hpp"

namespace reverie {

struct Layer;

/// A network is plain data: typed layers in order. Running, fusing and saving it are walks over
/// them. Its tensors want no gradient except while the training loop holds them.
struct Network {
  std::vector<Layer> layers;
};

struct Weights {
  Tensor weight;
  Tensor bias = {};
  /// Spectral norm's estimate of the first left singular vector. Undefined for no spectral norm.
  Tensor singular = {};
  std::shared_ptr<PackedWeights> packed = {};  ///< Set by packed().
};

/// Padded so that a stride of 1 keeps the size.
struct Conv : Weights {
  int64_t stride = 1;
};

/// Computed in fp32: these layers are small, and logits need the precision.
struct Linear : Weights {};

struct BatchNorm {
  Tensor gain;
  Tensor shift;
  Moments running;
};

/// Batch norm whose gain and shift are moved, for each image, by one of the pass's conditions.
struct ConditionalNorm {
  BatchNorm norm;
  Linear gain;
  Linear shift;
  std::size_t condition = 0;
};

struct LeakyRelu {
  double slope = 0.01;
};

struct Tanh {};

/// Of values that are not negative. It makes pooled activations closer to Gaussian.
struct SquareRoot {
  static constexpr double kOffset = 1e-3;  ///< Keeps the gradient finite at zero.
};

/// Halves the size.
struct AveragePool {};

/// With a stride of 2.
struct MaxPool {
  int64_t window = 2;
  int64_t padding = 0;
};

/// Averages over a grid of `side` x `side` cells, to a vector in fp32.
struct GridPool {
  int64_t side = 1;
  double blur = 0;  ///< If not 0, cells are Gaussians with this deviation, in cells.

  /// [cells, height x width]: each pixel's share in each cell.
  Tensor shares(int64_t height, int64_t width) const;
};

/// Doubles the size, by nearest neighbour.
struct Upsample {};

struct Flatten {};

/// x * scale + shift
struct Rescale {
  double scale = 1;
  double shift = 0;
};

/// From a vector to a map of `side` x `side`.
struct Unflatten {
  int64_t side = 4;
};

struct Dropout {
  double share = 0.5;
};

/// main(x) + shortcut(x)
struct Residual {
  Network main;
  Network shortcut;
};

/// Each branch's vector for the same input, end to end.
struct Concat {
  std::vector<Network> branches;
};

/// Runs `body` on several views of a square image.
struct Views {
  enum class Kind : std::uint8_t {
    mirror,  ///< The mean of its vectors for the image and its mirror image.
    turns,   ///< Its vectors for the four quarter turns, end to end.
  };

  Kind kind;
  Network body;
};

/// SAGAN's self-attention, with keys and values max-pooled.
struct SelfAttention {
  Conv query;
  Conv key;
  Conv value;
  Conv output;
  Tensor gate;
};

/// Runs `condition` on the input, and then `body` on the input with that as its condition.
struct Conditioned {
  Network condition;
  Network body;
};

/// Gives the condition, whatever the input.
struct Condition {};

/// A linear layer whose weights and biases are generated from the condition, for each image.
struct Generated {
  Tensor generator;  ///< [outputs, condition + 1, inputs + 1]
  WeightActivation activation = WeightActivation::gaussian;
};

/// Subtracts each vector's own mean.
struct Centre {};

struct UnitLength {};

struct LogSoftmax {};

/// [images, 1]: the log of the summed densities of Gaussians with one covariance, but for a
/// constant that depends only on the dimension.
struct GaussianMixture {
  Tensor whitening;  ///< Triangular. features x whitening has unit covariance.
  Tensor centres;    ///< The whitened means.
};

/// Output k is the log of the summed exponentials of the inputs that row k of `inputs` lists. Rows
/// are filled up with -1.
struct LogSum {
  static constexpr double kNothing = -1e30;  ///< What -1 stands for.

  Tensor inputs;
};

/// The outputs of `linear`. Each that `widened` lists gains the squares of its equal share of
/// `projections`.
struct Quadratic {
  Linear linear;
  Linear projections = {};  ///< May be undefined.
  Tensor widened = {};
};

/// A sparse mixture of experts: the input's features, and then each expert's votes on its classes.
/// An image consults only the `consulted` experts whose best class has the highest score under
/// `gate`. The votes of the others are the mean of the votes that were cast.
struct Gated {
  Network features;
  Network gate;
  std::vector<Network> experts;
  std::vector<Tensor> classes;  ///< Of each expert, as positions among the gate's outputs.
  int64_t consulted = 1;

  /// For each vote, its expert.
  Tensor voters() const;
};

/// Any function, for methods from outside. It cannot be exported.
struct Custom {
  std::function<Tensor(const Tensor&)> function;
};

/// x * scale + shift, by channel or by pixel.
struct RescaleChannels {
  Tensor scale;
  Tensor shift;
};

/// A linear layer at the precision of its weights.
struct Dense : Weights {};

/// From an image to [images, tokens, channels]: the leading tokens, and then one for each patch.
struct PatchEmbedding {
  Dense projection;
  int64_t patch = 0;
  Tensor leading_tokens;  ///< The class token and any registers. There may be none.
  Tensor positions;
};

struct LayerNorm {
  Tensor gain;
  Tensor shift;
  double epsilon = 0;
};

/// Multi-head attention among tokens.
struct Attention {
  Dense query_key_value;
  Dense output;
  int64_t head_size = 0;
};

/// From tokens to a vector, by the attention of one fixed query.
struct AttentionPool {
  Tensor query;  ///< [heads, head size]
  Dense key_value;
  Dense output;
};

struct Gelu {
  bool by_tanh = false;  ///< The approximation, which some networks were trained with.
};

/// SiLU of the first half of the channels, times the second.
struct SwiGlu {};

struct FirstToken {};

/// The mean of the tokens from the `first` on.
struct MeanToken {
  int64_t first = 0;
};

struct Layer {
  std::variant<Conv, Linear, BatchNorm, ConditionalNorm, LeakyRelu, Tanh, SquareRoot, AveragePool,
               MaxPool, GridPool, Upsample, Flatten, Rescale, Unflatten, Dropout, Residual, Concat,
               SelfAttention, RescaleChannels, Dense, PatchEmbedding, LayerNorm, Attention,
               AttentionPool, Gelu, SwiGlu, FirstToken, MeanToken, Conditioned, Condition,
               Generated, Centre, UnitLength, LogSoftmax, GaussianMixture, LogSum, Views, Quadratic,
               Gated, Custom>
      kind;
};

template <class... Kinds>
Network sequence(Kinds... kinds) {
  return {{Layer{std::move(kinds)}...}};
}

Network operator+(Network first, const Network& second);

/// The batch's moments at one batch-norm layer, beside the layer's running ones.
struct NormObservation {
  Moments batch;
  Moments running;
};

/// What one layer saw, from which each image's own gradient for its parameters can be had.
struct Probe {
  Tensor weight;  ///< Multiplies `input`. May be undefined.
  Tensor bias;    ///< Is added to `output`. May be undefined.
  Tensor input;
  Tensor output;
};

enum class Mode : std::uint8_t {
  inference,
  training,      ///< Updates spectral norms, applies dropout, and normalises by the batch.
  frozen_norms,  ///< As training, but batch norm keeps and uses its running moments.
};

/// How to run a network once.
struct Pass {
  const Engine& engine;
  Mode mode = Mode::inference;
  std::optional<Random> random = {};  ///< For dropout.
  std::vector<Tensor> conditions = {};
  std::vector<NormObservation>* norms = nullptr;  ///< Collects one for each batch-norm layer.
  std::vector<Probe>* probes = nullptr;  ///< Collects them for Conv, Linear and BatchNorm layers.
  int64_t* bytes = nullptr;              ///< Adds up the layers' outputs.
};

Tensor forward(const Network& network, Tensor input, const Pass& pass);

/// For a layer without spectral norm.
Tensor forward(const Linear& layer, const Tensor& input);

Slots slots(Network& network, const std::string& name);
Slots slots(Weights& layer, const std::string& name);

/// A copy that shares no tensor with the original.
Network clone(Network network);

/// For a network whose tensors will not change while the result is in use: it packs each weight
/// once. Gradients still flow to its input.
Network packed(Network network);

/// The same for inference alone, with each batch norm folded into the convolution before it.
Network frozen(Network network);

/// From [images, height, width, channels] bytes to the networks' input: a channels-last
/// [images, channels, height, width] in [-1, 1]. Feature vectors become [images, length].
Tensor to_input(const Tensor& pixels);

/// The reverse.
Tensor to_pixels(const Tensor& input);

}  // namespace reverie
