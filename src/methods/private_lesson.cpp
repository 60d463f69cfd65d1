#include "methods/private_lesson.hpp"

#include "core/fail.hpp"

namespace reverie {
namespace {

constexpr std::size_t kMostNamed = 8;

/// The same on every rank, so that all of them refuse a task or none does.
Secret fresh_noise(const Engine& engine) {
  Secret::Key key = Secret::random().key();
  const Tensor bytes = at::from_blob(key.data(), {std::ssize(key)}, at::kByte);
  const Tensor shared = bytes.to(at::kFloat) * (engine.rank() == 0 ? 1 : 0);
  engine.sum_over_ranks({shared});
  bytes.copy_(shared);
  return Secret::with_key(key);
}

void name_small_classes(const Release& release, const Task& task, const PrivacyOptions& options,
                        int64_t least) {
  std::vector<std::string> names;
  for (const auto& [label, part] : release.parts) {
    if (part.count < least) names.push_back(fmt::format("'{}'", task.names[label]));
  }
  if (names.empty()) return;
  if (names.size() > kMostNamed) {
    names[kMostNamed] = fmt::format("{} more", names.size() - kMostNamed);
    names.resize(kMostNamed + 1);
  }
  const std::string problem = fmt::format(
      "too few images of {} to survive the noise: at epsilon {}, a task needs about {} of a class",
      fmt::join(names, ", "), options.epsilon, 2 * least);
  if (options.keeps_small_classes) return task.engine.warn(problem);
  fail("{}. Nothing is saved; give more, leave the class out, or --set privacy.keep_small=true",
       problem);
}

}  // namespace

Ledger add_privately(const Ledger& before, const Task& task, const FeatureReader& reader,
                     const PrivacyOptions& options) {
  const int64_t images = task.data.size();
  const Tensor all = reader.read(
      at::arange(images), [&](int64_t done) { task.engine.report({"features", done, images}); });
  const std::vector<Tensor> members = task.data.members_in_secret_order();
  std::map<int64_t, Tensor> features;
  for (const int64_t label : task.classes.present) features[label] = all.index({members[label]});

  const NoiseScales scales = NoiseScales::for_guarantee(options.epsilon, options.delta);
  Release release = release_privately(features, task.tag, scales, fresh_noise(task.engine));
  name_small_classes(release, task, options, scales.least_images());

  const Statistics own = before.of_tag(task.tag, task.classes.total);
  for (auto& [label, part] : release.parts) {
    task.findings[label].released_count = part.count;
    if (const ClassPart earlier = own.part(label); earlier.count > 0)
      part = joined({earlier, part}, {});
  }
  Ledger after = before.with_tag(task.tag, own.with(release.parts));
  after.scatters = after.scatters + release.scatter;
  return after;
}

}  // namespace reverie
