// A model file together with the files beside it.

#include <algorithm>

#include "core/fail.hpp"
#include "learner/model.hpp"
#include "reverie/learner.hpp"
#include "store/checkpoint.hpp"
#include "store/previous.hpp"

namespace reverie {
namespace {

// Two versions of a model differ by the mean features of each class's images in between. Of fewer
// than this, that mean is near to single images.
constexpr int64_t kLeastImagesToHide = 10;
// The metadata of a model that was saved over an unrelated one has that one's checksum here.
constexpr const char* kReplaced = "replaced";

/// A model file, as far as its header tells.
struct Version {
  std::map<std::string, std::string> metadata;
  std::optional<ModelRecord> record = {};

  static Version at(const fs::path& path) {
    const std::map<std::string, std::string> metadata = read_metadata(path);
    try {
      return {metadata, parse_record(metadata)};
    } catch (const std::exception&) {
      return {metadata};
    }
  }
};

bool descends_from(const ModelRecord& later, const ModelRecord& earlier) {
  const Fingerprints kept = later.fingerprints();
  return later.method == earlier.method && later.input == earlier.input &&
         std::ranges::all_of(earlier.fingerprints(),
                             [&](const auto& each) { return kept.contains(each.first); });
}

bool holds_erased(const ModelRecord& old, const Model& model) {
  const Fingerprints before = old.fingerprints();
  const Fingerprints now = model.record.fingerprints();
  return std::ranges::any_of(
      model.erased, [&](const std::string& each) { return before.count(each) > now.count(each); });
}

bool differs_by_few_images(const ModelRecord& old, const Model& model) {
  if (model.statistical() == nullptr || model.method->abilities().epsilon > 0) return false;
  if (old.corrections != model.record.corrections) return true;
  const Fingerprints before = old.fingerprints();
  return std::ranges::any_of(model.record.tasks, [&](const TaskInfo& task) {
    return std::ranges::any_of(task.classes, [&](const LearnedClass& each) {
      if (before.contains(each.fingerprint)) return false;
      // Frames of a few scenes give away no more than their own class's mean does, if it is new.
      const bool is_known = std::ranges::find(old.classes, each.name) != old.classes.end();
      return (is_known ? each.distinct_images : each.images) < kLeastImagesToHide;
    });
  });
}

void require_model_or_nothing(const fs::path& path, Version& found) {
  if (found.metadata["format"] != "reverie" && !first_bytes(path, 1).empty())
    fail("'{}' is not a Reverie model, and saving would replace it; choose another name",
         path.string());
}

}  // namespace

Learner Learner::load(const fs::path& path, Runtime runtime) {
  Learner learner({}, std::move(runtime));
  Model model = load_model(path, Engine(learner.runtime_).device());
  std::error_code ignored;
  model.seen = SeenImages::read(fs::canonical(path, ignored).concat(kSeenEnding),
                                model.record.fingerprints());
  learner.model_ = std::make_shared<Model>(std::move(model));
  return learner;
}

void Learner::save(const fs::path& path) const {
  const Model& model = trained();
  const Access access = model.access.for_output(write_target(path));
  Version old = Version::at(path);
  require_model_or_nothing(path, old);
  const bool erases = old.record ? holds_erased(*old.record, model) : !model.erased.empty();
  const bool keeps = !erases && !old.metadata["checksum"].empty();
  std::map<std::string, std::string> link;
  if (keeps && !(old.record && descends_from(model.record, *old.record)))
    link[kReplaced] = old.metadata["checksum"];

  // The files beside it change first. A kill in between then leaves nothing to undo, and not an
  // older model; and nothing that was to be erased outlives the model that had it.
  write_model(model, path, access, link, [&] {
    model.seen.write(beside(path, kSeenEnding), access);
    if (!model.erased.empty()) remove_checkpoint(beside(path, kCheckpointEnding));
    if (!keeps) return remove_previous(path);
    keep_previous(path, /*sealed=*/old.record && differs_by_few_images(*old.record, model));
  });
  if (!runtime_.checkpoint_file.empty()) remove_checkpoint(runtime_.checkpoint_file);
}

void Learner::save_copy(const fs::path& path) const {
  Version old = Version::at(path);
  require_model_or_nothing(path, old);
  write_model(trained(), path, trained().access.for_output(path));
}

std::string Learner::bytes() const {
  const Tensor file = tensor_file_bytes(contents_of(trained()));
  return {static_cast<const char*>(file.const_data_ptr()), file.nbytes()};
}

void Learner::remove(const fs::path& path) {
  Version old = Version::at(path);
  require_model_or_nothing(path, old);
  remove_checkpoint(beside(path, kCheckpointEnding));
  remove_previous(path);
  remove_file(beside(path, kSeenEnding));
  remove_file(write_target(path));
}

void Learner::undo(const fs::path& path) {
  Version now = Version::at(path);
  restore_previous(path, [&](const fs::path& previous) {
    const ModelRecord record = load_model(previous, at::kCPU).record;  // It must be whole.
    if (now.record && !descends_from(*now.record, record) &&
        now.metadata[kReplaced] != read_metadata(previous)["checksum"]) {
      fail("'{}' is of another model than '{}', so nothing is undone",
           beside(path, kPreviousEnding).string(), path.string());
    }
    const fs::path seen = beside(path, kSeenEnding);
    SeenImages::read(seen, record.fingerprints()).write(seen, Access::of(path));
  });
}

}  // namespace reverie
