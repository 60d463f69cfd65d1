#include "ops/onednn/kernel.hpp"

namespace reverie::onednn {

const dnnl::engine& processor() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

bool has(dnnl::cpu_isa instructions) {
  const auto wanted = static_cast<unsigned>(instructions);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wanted) == wanted;
}

Type type_of(at::ScalarType type) {
  switch (type) {
    case at::kBFloat16:
      return Type::bf16;
    case at::kByte:
      return Type::u8;
    case at::kChar:
      return Type::s8;
    case at::kInt:
      return Type::s32;
    default:
      return Type::f32;
  }
}

Layout layout_of(const Tensor& tensor) {
  return {tensor.sizes().vec(), type_of(tensor.scalar_type()), tensor.strides().vec()};
}

Tensor room_for(const Layout& layout) {
  return at::empty({static_cast<int64_t>(layout.get_size())}, at::kByte);
}

dnnl::primitive_attr attributes() {
  dnnl::primitive_attr all;
  all.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return all;
}

Kernel::Kernel(const dnnl::primitive_desc_base& plan, std::initializer_list<int> arguments)
    : primitive_(plan.get()), scratch_(plan.scratchpad_desc()) {
  for (const int argument : arguments) {
    const Layout layout = plan.query_md(dnnl::query::exec_arg_md, argument);
    if (!layout.is_zero()) handles_[argument] = {layout, processor(), nullptr};
  }
  if (!scratch_.is_zero()) handles_[DNNL_ARG_SCRATCHPAD] = {scratch_, processor(), nullptr};
}

void Kernel::run(std::initializer_list<std::pair<int, const Tensor*>> arguments) const {
  thread_local const dnnl::stream stream(processor());
  for (const auto& [argument, tensor] : arguments) {
    if (tensor->defined()) handles_.at(argument).set_data_handle(tensor->data_ptr());
  }
  const Tensor scratch = scratch_.is_zero() ? Tensor() : room_for(scratch_);
  if (scratch.defined()) handles_.at(DNNL_ARG_SCRATCHPAD).set_data_handle(scratch.data_ptr());
  primitive_.execute(stream, handles_);
}

Kernel reorder(const Layout& from, const Layout& to) {
  return {dnnl::reorder::primitive_desc(processor(), from, processor(), to, attributes()),
          {DNNL_ARG_FROM, DNNL_ARG_TO}};
}

}  // namespace reverie::onednn
