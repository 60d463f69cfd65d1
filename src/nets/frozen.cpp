// Rewrites of a network that make it cheaper to run once it no longer learns, and the way back.

#include "nets/network.hpp"

namespace reverie {
namespace {

/// Calls `rewrite` on the network and on all those inside it.
void rewrite_all(Network& network, void (*rewrite)(Network&)) {
  rewrite(network);
  for (Layer& layer : network.layers) {
    if (auto* residual = std::get_if<Residual>(&layer.kind)) {
      rewrite_all(residual->main, rewrite);
      rewrite_all(residual->shortcut, rewrite);
    } else if (auto* concat = std::get_if<Concat>(&layer.kind)) {
      for (Network& branch : concat->branches) rewrite_all(branch, rewrite);
    } else if (auto* gated = std::get_if<Gated>(&layer.kind)) {
      rewrite_all(gated->features, rewrite);
      rewrite_all(gated->gate, rewrite);
      for (Network& expert : gated->experts) rewrite_all(expert, rewrite);
    } else if (auto* views = std::get_if<Views>(&layer.kind)) {
      rewrite_all(views->body, rewrite);
    } else if (auto* conditioned = std::get_if<Conditioned>(&layer.kind)) {
      rewrite_all(conditioned->condition, rewrite);
      rewrite_all(conditioned->body, rewrite);
    }
  }
}

/// Calls `change` on each set of weights that can be packed.
void for_packable(Network& network, void (*change)(Weights&)) {
  const auto visit = [&]<class Kind>(Kind& layer) {
    if constexpr (std::is_base_of_v<Weights, Kind>) change(layer);
  };
  for (Layer& layer : network.layers) {
    std::visit(visit, layer.kind);
    if (auto* attention = std::get_if<Attention>(&layer.kind)) {
      change(attention->query_key_value);
      change(attention->output);
    } else if (auto* quadratic = std::get_if<Quadratic>(&layer.kind)) {
      change(quadratic->linear);
      change(quadratic->projections);
    }
  }
}

void pack_weights(Network& network) {
  for_packable(network, [](Weights& layer) {
    if (!layer.singular.defined() && !layer.packed) layer.packed = new_packed_weights();
  });
}

void unpack_weights(Network& network) {
  for_packable(network, [](Weights& layer) { layer.packed.reset(); });
}

void fold_norms(Network& network) {
  std::vector<Layer> kept;
  for (Layer& layer : network.layers) {
    const auto* norm = std::get_if<BatchNorm>(&layer.kind);
    auto* conv = kept.empty() ? nullptr : std::get_if<Conv>(&kept.back().kind);
    if (norm == nullptr || conv == nullptr || conv->singular.defined()) {
      kept.push_back(std::move(layer));
      continue;
    }
    const Tensor scale = norm->gain * (norm->running.variance + kNormEpsilon).rsqrt();
    const Tensor centred =
        conv->bias.defined() ? conv->bias - norm->running.mean : -norm->running.mean;
    *conv = {{conv->weight * scale.view({-1, 1, 1, 1}), norm->shift + (centred * scale)},
             conv->stride};
  }
  network.layers = std::move(kept);
}

}  // namespace

Network clone(Network network) {
  for (const Slot& slot : slots(network, "")) *slot.tensor = slot.tensor->detach().clone();
  rewrite_all(network, unpack_weights);  // The copy may be trained, and they would go stale.
  return network;
}

Network packed(Network network) {
  rewrite_all(network, pack_weights);
  return network;
}

Network frozen(Network network) {
  rewrite_all(network, fold_norms);
  return packed(std::move(network));
}

}  // namespace reverie
