#pragma once

#include <dnnl.hpp>
#include <unordered_map>

#include "core/tensor.hpp"

namespace reverie::onednn {

using Layout = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

/// Of one kind, that a thread keeps.
inline constexpr std::size_t kMostPlans = 1024;

const dnnl::engine& processor();

/// Whether oneDNN may use these instructions. ONEDNN_MAX_CPU_ISA takes some away.
bool has(dnnl::cpu_isa instructions);

Type type_of(at::ScalarType type);
Layout layout_of(const Tensor& tensor);
Tensor room_for(const Layout& layout);

/// What every plan is made with.
dnnl::primitive_attr attributes();

/// A primitive, with a handle for each of its arguments. It serves one thread.
class Kernel {
 public:
  Kernel() = default;
  Kernel(const dnnl::primitive_desc_base& plan, std::initializer_list<int> arguments);

  void run(std::initializer_list<std::pair<int, const Tensor*>> arguments) const;

 private:
  dnnl::primitive primitive_;
  Layout scratch_;
  std::unordered_map<int, dnnl::memory> handles_;
};

Kernel reorder(const Layout& from, const Layout& to);

}  // namespace reverie::onednn
