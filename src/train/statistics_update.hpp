#pragma once

#include "train/class_statistics.hpp"

namespace reverie {

/// Adds a stream of features to class statistics, in one pass and constant memory.
class StatisticsUpdate {
 public:
  /// How to keep single images from being read back: see veil.hpp.
  struct Veil {
    std::function<Random(int64_t label)> secret;
    Tensor spread_images;  ///< How many of each class come through add().
  };

  /// `coming` is the number of images of each class, on all ranks. Sums are taken about `origin`,
  /// so that fp32 is enough: any typical features, the same on all ranks.
  StatisticsUpdate(ClassStatistics before, const Tensor& coming, Tensor origin,
                   const Engine& engine, std::optional<Veil> veil = {});

  /// Under a veil, or for directions, a call must bring its classes one after another, and of each
  /// as many as can be.
  void add(const Tensor& features, const Tensor& labels);

  /// For images that were held out. Under a veil they count only towards the means.
  void add_late(const Tensor& features, const Tensor& labels);

  /// The statistics with all that has been added so far, on all ranks.
  ClassStatistics result() const;

  Slots slots();

 private:
  /// Returns the rows that stand for the class in the scatter.
  Tensor add_veiled(const Tensor& features, int64_t label, const Veil& veil);

  Tensor directions_after(const Tensor& share) const;

  ClassStatistics before_;
  const Engine& engine_;
  std::optional<Veil> veil_;
  Tensor coming_;
  Tensor totals_;
  Tensor origin_;
  Tensor added_;
  Tensor sums_;
  Tensor squares_;  ///< Under a veil: the variances themselves.
  Tensor noise_;
  Tensor products_;
  Tensor directions_;  ///< [ranks, classes with images coming, directions, features]
};

}  // namespace reverie
