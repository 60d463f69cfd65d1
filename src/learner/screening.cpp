#include "learner/screening.hpp"

#include <ATen/Parallel.h>
#include <sys/stat.h>

#include "core/fail.hpp"
#include "learner/feedback.hpp"

namespace reverie {
namespace {

constexpr std::uintmax_t kMostHashedBytes = std::uintmax_t{1} << 28;

/// It changes whenever the file is written or replaced, since no program can set the change time.
std::optional<Secret> stamp_of(const fs::path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return std::nullopt;
  return Secret::of(fmt::format("stamp {} {} {}.{} {}.{} {}", status.st_ino, status.st_size,
                                status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                                status.st_ctim.tv_sec, status.st_ctim.tv_nsec,
                                fs::absolute(file).lexically_normal().native()));
}

std::optional<Secret> contents_of(const fs::path& file) try {
  if (fs::file_size(file) > kMostHashedBytes) return std::nullopt;
  return Secret::of("bytes " + hash_of(read_bytes(file)));
} catch (const std::exception&) {
  return std::nullopt;  // Reported when it is decoded.
}

}  // namespace

Screening::Screening(const Model& model, bool keeps_marks)
    : model_(model), keeps_marks_(keeps_marks), known_(model.record.fingerprints()) {}

bool Screening::skips(const std::vector<std::string>& batches, const std::string& name,
                      int64_t images) {
  const auto found = std::ranges::find_if(
      batches, [&](const std::string& batch) { return contains(known_, batch, name); });
  if (found == batches.end()) return false;
  skipped_ += images;
  met_.emplace(*found, name);
  return true;
}

Dataset Screening::unseen_files(const Dataset& task) {
  if (!keeps_marks_) return task;
  ImageList list = task.images();
  list.items = list.labelled_items();
  for (const auto mark_of : {stamp_of, contents_of}) {
    std::vector<std::optional<Secret>> marks(list.items.size());
    at::parallel_for(0, std::ssize(marks), 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const auto files = list.sources[list.items[i].source]->files();
        if (!files.empty()) marks[i] = mark_of(files[list.items[i].index]);
      }
    });
    std::vector<Secret> made;
    for (const std::optional<Secret>& mark : marks) {
      if (mark) made.push_back(*mark);
    }
    const auto batches = model_.seen.find(made);
    std::vector<ImageList::Item> unseen;
    for (std::size_t i = 0, next = 0; i < marks.size(); ++i) {
      const ImageList::Item& item = list.items[i];
      if (marks[i]) {
        file_marks_[{item.source, item.index}].push_back(made[next]);
        if (skips(batches[next++], list.class_names[item.label])) continue;
      }
      unseen.push_back(item);
    }
    list.items = std::move(unseen);
  }
  return Dataset(std::move(list));
}

Tensor Screening::unseen_pixels(const TaskData& data, const std::vector<std::string>& names) {
  const auto note = [&](const std::vector<std::string>& batches, int64_t label, int64_t images) {
    const auto old = batches.empty() ? known_.end() : known_.find(batches[0]);
    if (old != known_.end()) relabelled_[{names[label], old->second}] += images;
  };
  const Tensor is_new = at::ones({std::ssize(names)}, at::kBool);
  for (const int64_t label : data.classes()) {
    const std::string fingerprint = data.fingerprint(label);
    const auto images = data.class_counts()[label].item<int64_t>();
    is_new[label] = !skips({fingerprint}, names[label], images);
    if (is_new[label].item<bool>() && !model_.seen.has(fingerprint))
      note({fingerprint}, label, images);
  }
  const Tensor unseen = is_new.index({data.labels()});
  if (!keeps_marks_) return unseen;

  std::vector<Secret> marks(data.size());
  for (int64_t i = 0; i < data.size(); ++i) marks[i] = data.pixel_hash(i);
  const auto batches = model_.seen.find(marks);
  const auto labels = data.labels().accessor<int64_t, 1>();
  auto wanted = unseen.accessor<bool, 1>();
  for (int64_t i = 0; i < data.size(); ++i) {
    wanted[i] = wanted[i] && !skips(batches[i], names[labels[i]]);
    if (wanted[i]) note(batches[i], labels[i], 1);
  }
  return unseen;
}

void Screening::remember(const TaskData& data, SeenImages& seen) const {
  if (!keeps_marks_) return;
  std::map<int64_t, std::vector<Secret>> by_class;
  const auto labels = data.labels().accessor<int64_t, 1>();
  for (int64_t i = 0; i < data.size(); ++i) {
    std::vector<Secret>& marks = by_class[labels[i]];
    marks.push_back(data.pixel_hash(i));
    const auto found = file_marks_.find({data.items()[i].source, data.items()[i].index});
    if (found != file_marks_.end())
      marks.insert(marks.end(), found->second.begin(), found->second.end());
  }
  for (const auto& [label, marks] : by_class) seen.add(data.fingerprint(label), marks);
}

std::optional<std::string> Screening::only_tag() const {
  std::set<std::string> tags;
  for (const TaskInfo& task : model_.record.tasks) {
    for (const LearnedClass& each : task.classes) {
      if (met_.contains({each.fingerprint, each.name})) tags.insert(task.tag);
    }
  }
  return tags.size() == 1 ? std::optional(*tags.begin()) : std::nullopt;
}

void Screening::report(const TaskData& data, const std::vector<std::string>& names,
                       const Engine& engine) const {
  if (skipped_ > 0 && model_.statistical() != nullptr)
    engine.warn(fmt::format("already learned, and not counted again: {}", images_text(skipped_)));

  Warnings relabelled(engine);
  for (const auto& [classes, count] : relabelled_) {
    relabelled.add("{} given as '{}' {} learned as '{}' before, which still counts too",
                   images_text(count), classes.first, count == 1 ? "was" : "were", classes.second);
  }
  relabelled.finish();

  if (!keeps_marks_) return;
  std::map<std::string, int64_t> unrecorded;
  for (const TaskInfo& task : model_.record.tasks) {
    for (const LearnedClass& each : task.classes) {
      if (!model_.seen.has(each.fingerprint)) unrecorded[each.name] += each.images;
    }
  }
  Warnings unsure(engine);
  for (const int64_t label : data.classes()) {
    const int64_t earlier = unrecorded[names[label]];
    if (earlier == 0 || data.class_counts()[label].item<int64_t>() < earlier) continue;
    unsure.add(
        "no record beside the model says which {} of '{}' it has learned; any of those that are "
        "given again count twice",
        images_text(earlier), names[label]);
  }
  unsure.finish();
}

}  // namespace reverie
