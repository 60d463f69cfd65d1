#pragma once

#include "encoders/encoder.hpp"
#include "encoders/patch_features.hpp"
#include "nets/plain_net.hpp"
#include "train/turn_training.hpp"

namespace reverie {

/// An encoder that learns from the first task alone.
class ScratchEncoder : public Encoder {
 public:
  bool is_from_scratch() const override { return true; }
  double twin_distance() const override { return 0.025; }
};

/// Two layers of patch filters, which take seconds to learn.
class PatchEncoder final : public ScratchEncoder {
 public:
  PatchEncoder(InputOptions input, int64_t width) : input_(std::move(input)), width_(width) {}

  ImageShape input_shape(ImageShape native) const override;
  void build(ImageShape input, Initializer& initializer) override;
  int64_t size() const override { return patches_.size(); }
  void fit(const Task& task, double held_out) override;
  Network network(const Engine& engine) const override;
  bool same_as(const Encoder& other) const override;
  Slots slots() override { return patches_.slots(); }

 private:
  InputOptions input_;
  int64_t width_;
  PatchFeatures patches_;
};

/// Patch filters, and the last three layers of a trunk that is trained on the first task.
class TrunkEncoder final : public ScratchEncoder {
 public:
  TrunkEncoder(Schedule schedule, TurnOptions turns) : schedule_(schedule), turns_(turns) {}

  void declare(OptionTable& table);

  ImageShape input_shape(ImageShape native) const override { return input_.square_shape(native); }
  void build(ImageShape input, Initializer& initializer) override;
  int64_t size() const override { return patches_.size() + PlainNet::pyramid_size(trunk_width_); }
  void fit(const Task& task, double held_out) override;
  Network network(const Engine& engine) const override;
  bool same_as(const Encoder& other) const override;
  Slots slots() override;

  /// The trunk's features alone.
  Network trunk() const;

  /// For training a network on the task as the trunk was trained, without the `held_out` share.
  TurnTraining training(const Task& task, double held_out) const;

 private:
  InputOptions input_;
  int64_t filter_width_ = 8;
  int64_t trunk_width_ = 64;
  Schedule schedule_;
  bool mirrored_ = true;
  TurnOptions turns_;

  PatchFeatures patches_;
  PlainNet trunk_;  ///< Once it is trained, its kernels are held in fp16.
  Tensor saw_mirrors_ = at::zeros({1}, at::kLong);
};

}  // namespace reverie
