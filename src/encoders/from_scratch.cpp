#include "encoders/from_scratch.hpp"

namespace reverie {
namespace {

/// Colour needs more filters. Grey images tend to be centred, so finer grids tell more, and their
/// faint textures count.
PatchFeatures::Design design_beside_a_trunk(ImageShape input, int64_t width) {
  if (input.channels == 1)
    return {3 * width, {4, 0.4}, 16 * width, {4, 0.4}, 0.005, /*evens_contrast=*/true};
  return {6 * width, {3, 0.45}, 52 * width, {2, 0.45}, 0.005};
}

void cast_kernels(PlainNet& network, at::ScalarType type) {
  for (const Slot& slot : network.slots("")) {
    if (slot.tensor->dim() == 4) *slot.tensor = slot.tensor->to(type);
  }
}

}  // namespace

ImageShape PatchEncoder::input_shape(ImageShape native) const {
  return input_.any_shape(native, /*least_side=*/4);
}

void PatchEncoder::build(ImageShape input, Initializer& /*initializer*/) {
  patches_ = PatchFeatures::blank(input, {width_, {4}, 14 * width_, {3}});
}

void PatchEncoder::fit(const Task& task, double /*held_out*/) {
  if (!patches_.is_fitted()) patches_.fit(task.data, task.random, task.engine);
}

Network PatchEncoder::network(const Engine& /*engine*/) const {
  return packed(patches_.network());
}

bool PatchEncoder::same_as(const Encoder& other) const {
  const auto* theirs = dynamic_cast<const PatchEncoder*>(&other);
  return theirs != nullptr && patches_.same_as(theirs->patches_);
}

void TrunkEncoder::declare(OptionTable& table) {
  input_.declare(table);
  table.add("filters.width", filter_width_, {1, 32}, "Each makes 500 to 600 patch features.")
      .fixed();
  table.add("classifier.width", trunk_width_, {1, 128}, "Channels of the trunk's first layers.")
      .fixed();
  schedule_.declare(table, "classifier");
  table.add("features.mirror", mirrored_, "Average the deeper features with the mirror image's.")
      .fixed();
  turns_.declare(table);
}

void TrunkEncoder::build(ImageShape input, Initializer& initializer) {
  patches_ = PatchFeatures::blank(input, design_beside_a_trunk(input, filter_width_));
  trunk_ = PlainNet::make(input, trunk_width_, initializer);
}

void TrunkEncoder::fit(const Task& task, double held_out) {
  if (patches_.is_fitted()) return;
  patches_.fit(task.data, task.random, task.engine);
  const TurnTraining first = training(task, held_out);
  first.train("classifier", trunk_.top(), trunk_.slots("trunk"), PlainNet::top_size(trunk_width_),
              schedule_);
  saw_mirrors_.fill_(first.mirrors());
  cast_kernels(trunk_, at::kHalf);
}

Network TrunkEncoder::trunk() const {
  PlainNet wide = trunk_;
  cast_kernels(wide, at::kFloat);
  return wide.pyramid();
}

/// The first layer's are never mirrored, so that a class and its mirror image stay apart.
Network TrunkEncoder::network(const Engine& /*engine*/) const {
  const auto both_ways = [&](const Network& body) {
    return mirrored_ ? sequence(Views{Views::Kind::mirror, body}) : body;
  };
  return sequence(Concat{{patches_.shallow(), both_ways(patches_.deep()),
                          saw_mirrors_.item<bool>() ? both_ways(trunk()) : trunk()}});
}

bool TrunkEncoder::same_as(const Encoder& other) const {
  const auto* theirs = dynamic_cast<const TrunkEncoder*>(&other);
  return theirs != nullptr && mirrored_ == theirs->mirrored_ &&
         patches_.same_as(theirs->patches_) && trunk_.same_as(theirs->trunk_);
}

Slots TrunkEncoder::slots() {
  Slots of_trunk = trunk_.slots("trunk");
  for (Slot& slot : of_trunk) slot.may_be_16_bits = slot.tensor->dim() == 4;
  return patches_.slots() + of_trunk + Slots{{"trunk.saw_mirrors", &saw_mirrors_}};
}

TurnTraining TrunkEncoder::training(const Task& task, double held_out) const {
  std::vector<Tensor> members = task.data.members_in_secret_order();
  for (int64_t label = 0; Tensor& own : members) {
    own = own.slice(0, 0, own.size(0) - task.held_out(label++, own.size(0), held_out));
  }
  return {task, members, packed(patches_.shallow()), turns_};
}

}  // namespace reverie
