#include "core/engine.hpp"

#include <ATen/Parallel.h>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reverie {
namespace {

at::Device resolve_device(const std::string& name) {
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
  return {at::kCUDA, static_cast<at::DeviceIndex>(*index)};
}

bool has_bf16(at::Device device) {
  if (device.is_cuda()) return at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8();
#ifdef __x86_64__
  return at::hasMKLDNN() && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

at::ScalarType resolve_precision(const std::string& name, at::Device device) {
  if (name == "auto") return has_bf16(device) ? at::kBFloat16 : at::kFloat;
  if (name == "bf16") return at::kBFloat16;
  if (name == "fp32") return at::kFloat;
  fail<UsageError>("unknown precision '{}'; {}", name, suggest(name, {"auto", "bf16", "fp32"}));
}

}  // namespace

Engine::Engine(Runtime runtime)
    : runtime_(std::move(runtime)),
      device_(resolve_device(runtime_.device)),
      activations_(resolve_precision(runtime_.precision, device_)) {
  if (runtime_.threads < 0 || runtime_.threads > 1024) {
    fail<UsageError>("threads must be from 0 to 1024, not {}", runtime_.threads);
  }
  if (runtime_.threads > 0 && runtime_.threads != at::get_num_threads()) {
    at::set_num_threads(runtime_.threads);
  }
  // Otherwise cuDNN may sum gradients in any order, and a seed would not fix the model.
  if (device_.is_cuda()) at::globalContext().setDeterministicCuDNN(true);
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
