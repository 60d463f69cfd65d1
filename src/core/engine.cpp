#include "core/engine.hpp"

#include <ATen/Parallel.h>

#include "core/fail.hpp"
#include "core/processor.hpp"
#include "core/text.hpp"
#include "reverie/cluster.hpp"

namespace reverie {
namespace {

at::Device resolve_device(const std::string& name, int64_t rank) {
  if (name == "cpu") return at::kCPU;
  std::optional<int> index;
  if (name == "cuda") index = 0;
  if (name.starts_with("cuda:")) index = parse_number<int>(name.substr(5));
  if (!index || *index < 0) {
    fail<UsageError>("unknown device '{}'; expected cpu, cuda or cuda:N", name);
  }
  if (!at::hasCUDA()) fail("device '{}' needs a GPU and a CUDA build of LibTorch", name);
  if (*index >= static_cast<int>(at::getNumGPUs())) {
    fail("device '{}' does not exist; this machine has {} GPUs", name, at::getNumGPUs());
  }
  if (name == "cuda") index = static_cast<int>(rank % static_cast<int64_t>(at::getNumGPUs()));
  return {at::kCUDA, static_cast<at::DeviceIndex>(*index)};
}

bool has_bf16(at::Device device) {
  if (device.is_cuda()) return at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8();
  return at::hasMKLDNN() && has_fast_bf16();
}

at::ScalarType resolve_precision(const std::string& name, at::Device device) {
  if (name == "auto" || name == "int8") return has_bf16(device) ? at::kBFloat16 : at::kFloat;
  if (name == "bf16") return at::kBFloat16;
  if (name == "fp32") return at::kFloat;
  fail<UsageError>("unknown precision '{}'; {}", name,
                   suggest(name, {"auto", "bf16", "fp32", "int8"}));
}

}  // namespace

Engine::Engine(Runtime runtime)
    : runtime_(std::move(runtime)),
      device_(resolve_device(runtime_.device, rank())),
      activations_(resolve_precision(runtime_.precision, device_)) {
  if (runtime_.threads < 0 || runtime_.threads > 1024) {
    fail<UsageError>("threads must be from 0 to 1024, not {}", runtime_.threads);
  }
  if (runtime_.threads > 0 && runtime_.threads != at::get_num_threads()) {
    at::set_num_threads(runtime_.threads);
  }
  if (!device_.is_cuda()) return;
  // Otherwise cuDNN may sum gradients in any order, and a seed would not fix the model.
  at::globalContext().setDeterministicCuDNN(true);
  // By default it rounds the inputs of fp32 convolutions to ten bits.
  at::globalContext().setAllowTF32CuDNN(false);
}

int64_t Engine::rank() const {
  return runtime_.cluster ? runtime_.cluster->rank() : 0;
}

int64_t Engine::ranks() const {
  return runtime_.cluster ? runtime_.cluster->size() : 1;
}

void Engine::sum_over_ranks(const std::vector<Tensor>& tensors, double factor) const {
  if (ranks() == 1) return;
  std::vector<Tensor> parts;
  parts.reserve(tensors.size());
  for (const Tensor& each : tensors)
    parts.push_back(each.detach().to(at::kCPU, at::kFloat).flatten());
  const Tensor message = at::cat(parts);
  runtime_.cluster->sum(
      {message.mutable_data_ptr<float>(), static_cast<std::size_t>(message.numel())});
  message.mul_(factor);
  for (int64_t start = 0; const Tensor& each : tensors) {
    each.detach().copy_(message.narrow(0, start, each.numel()).view(each.sizes()));
    start += each.numel();
  }
}

void Engine::report(const Progress& progress) const {
  if (runtime_.on_progress) runtime_.on_progress(progress);
}

void Engine::warn(const std::string& message) const {
  if (runtime_.on_warning) runtime_.on_warning(message);
}

void Engine::unreadable(const std::string& message) const {
  if (!runtime_.skip_unreadable) fail("{} (--skip-unreadable leaves such images out)", message);
  warn(message + "; skipped");
}

}  // namespace reverie
