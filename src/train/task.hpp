#pragma once

#include "data/task_data.hpp"
#include "nets/network.hpp"
#include "train/loop.hpp"

namespace reverie {

/// Which classes a task holds, as positions among the model's.
struct TaskClasses {
  int64_t old = 0;    ///< How many the model knew before. New classes follow them.
  int64_t total = 0;  ///< How many it knows after.
  std::vector<int64_t> present;
};

/// How many images got each answer.
using Tally = std::map<int64_t, int64_t>;

/// What a method noticed about one class of a task. The learner puts it into words.
struct ClassFindings {
  int64_t scenes = 0;     ///< Its images, with near-duplicates counted once. 0 if not judged.
  Tally held_out;         ///< Answers for images that were scored before they were learned.
  double expected = -1;   ///< The accuracy that replay gave the head that scored them, or -1.
  Tally answers_before;   ///< The earlier model's answers, but for images that it called unknown.
  int64_t familiar = 0;   ///< Images that were as typical to the earlier model as its own.
  int64_t corrected = 0;  ///< Of a small lesson: images given more weight, to be answered rightly.
  int64_t still_wrong = 0;     ///< Of a small lesson: images that are answered wrongly even now.
  bool rebuildable = false;    ///< It has too few images to hide each other.
  int64_t released_count = 0;  ///< Under differential privacy: its images, with noise.
};

using Findings = std::map<int64_t, ClassFindings>;

/// All that a method gets to learn from. Nothing in it leads to an earlier task's images.
struct Task {
  const TaskData& data;
  TaskClasses classes;
  Random random;
  const Engine& engine;
  Findings& findings;
  std::span<const std::string> names = {};  ///< Of the model's classes, for messages.
  int64_t tag = 0;            ///< Stands for the name that the task is kept under, or is 0.
  Tensor logit_offsets = {};  ///< What the learner adds to the logits of each class, if anything.

  bool is_first() const { return classes.old == 0; }
  void train(const Phase& phase) const { reverie::train(phase, random, engine); }

  /// The positions of up to `count` random images.
  Tensor sample(std::string_view purpose, int64_t count) const {
    return random.fork(purpose).permutation(data.size()).slice(0, 0, count);
  }

  /// How many of a class's `images` to score before they are learned, for a wanted `share`. They
  /// are the last in TaskData::members_in_secret_order().
  int64_t held_out(int64_t label, int64_t images, double share) const;
};

/// What `network` makes of any number of images, given as bytes.
Tensor features_of(const Network& network, const Tensor& images, const Engine& engine);

}  // namespace reverie
