#include "experiment/stream.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "data/image_list.hpp"

namespace reverie {
namespace {

/// Another source's images, scaled to one size and with their pixels in another order.
class PermutedSource final : public ImageSource {
 public:
  PermutedSource(std::shared_ptr<const ImageSource> source, ImageShape shape, Tensor order)
      : source_(std::move(source)), shape_(shape), order_(std::move(order)) {}

  std::string name(int64_t index) const override { return source_->name(index); }
  ImageShape shape(int64_t /*index*/, const PixelRule& /*rule*/) const override { return shape_; }

  std::optional<Extent> extent(int64_t index, const PixelRule& rule) const override {
    return source_->extent(index, rule);
  }

  ImageBatch read(const std::vector<int64_t>& indices, ImageShape shape,
                  const PixelRule& rule) const override {
    ImageBatch batch = source_->read(indices, shape_, rule);
    const Tensor moved = batch.pixels.flatten(1, 2).index_select(1, order_).view_as(batch.pixels);
    batch.pixels = conform(moved, shape, rule);
    return batch;
  }

 private:
  std::shared_ptr<const ImageSource> source_;
  ImageShape shape_;
  Tensor order_;
};

std::vector<StreamTask> permute(const StreamTask& all, int64_t count, Random random) {
  ImageShape shape = all.train.images().native_shape();
  if (shape.values() == 0 || shape.height * shape.width > int64_t{32} * 32) {
    shape.height = shape.width = 32;
  }
  std::vector<StreamTask> tasks = {all};
  while (std::ssize(tasks) < count) {
    const Tensor order = random.fork(std::ssize(tasks)).permutation(shape.height * shape.width);
    const auto permuted = [&](const Dataset& images) {
      ImageList list = images.images();
      for (auto& source : list.sources) {
        source = std::make_shared<PermutedSource>(source, shape, order);
      }
      return Dataset(std::move(list));
    };
    tasks.push_back({permuted(all.train), permuted(all.test)});
  }
  return tasks;
}

/// The last `share` of each class becomes the test images. Every class keeps one to train on.
StreamTask hold_out(const Dataset& images, double share) {
  ImageList train = images.images();
  std::vector<int64_t> kept = train.class_sizes();
  for (int64_t& size : kept) {
    size = std::max<int64_t>(1, std::llround((1 - share) * static_cast<double>(size)));
  }
  const std::vector<ImageList::Item> items = train.labelled_items();
  train.items.clear();
  ImageList test = train;
  for (const ImageList::Item& item : items) {
    (kept[item.label]-- > 0 ? train : test).items.push_back(item);
  }
  return {Dataset(std::move(train)), Dataset(std::move(test))};
}

std::vector<ClassShare> whole_classes(const Dataset& images) {
  std::vector<ClassShare> classes;
  for (const ClassCount& each : images.classes()) classes.push_back({each.name});
  return classes;
}

void shuffle(std::vector<ClassShare>& classes, Random random) {
  const Tensor order = random.permutation(std::ssize(classes));
  const std::vector<ClassShare> before = classes;
  for (int64_t i = 0; i < std::ssize(classes); ++i) classes[i] = before[order[i].item<int64_t>()];
}

/// Thins the classes, from the largest down, until their sizes fall evenly in log to 1 / `ratio` of
/// the largest. Classes of one size take their ranks at random.
Dataset with_long_tail(const Dataset& images, double ratio, Random random) {
  std::vector<ClassShare> ranked = whole_classes(images);
  std::map<std::string, double> sizes;
  for (const auto& [name, count] : images.classes()) sizes[name] = static_cast<double>(count);
  shuffle(ranked, random);
  std::ranges::stable_sort(ranked, std::greater(),
                           [&](const ClassShare& each) { return sizes[each.name]; });
  for (std::size_t rank = 1; rank < ranked.size(); ++rank) {
    const double depth = static_cast<double>(rank) / static_cast<double>(ranked.size() - 1);
    const double wanted = sizes[ranked[0].name] * std::pow(ratio, -depth);
    ranked[rank].share = std::min(1.0, wanted / sizes[ranked[rank].name]);
  }
  return images.select(ranked);
}

/// `train`, with the test images of its classes.
StreamTask with_test(const Dataset& train, const Dataset& test) {
  std::vector<ClassShare> classes = whole_classes(train);
  const std::vector<ClassCount> there = test.classes();
  std::erase_if(classes, [&](const ClassShare& each) {
    return std::ranges::find(there, each.name, &ClassCount::name) == there.end();
  });
  if (classes.empty()) {
    fail<UsageError>("there is no test image for class '{}' or the others of its task",
                     train.classes()[0].name);
  }
  return {train, test.select(classes)};
}

/// How many of `total` classes each of `count` tasks gets.
std::vector<int64_t> even_sizes(int64_t total, int64_t count) {
  if (count > total) fail<UsageError>("{} classes cannot make {} tasks", total, count);
  const auto edge = [&](int64_t task) { return ((task * total) + count - 1) / count; };
  std::vector<int64_t> sizes(count);
  for (int64_t task = 0; task < count; ++task) sizes[task] = edge(task + 1) - edge(task);
  return sizes;
}

std::vector<StreamTask> split_classes(const StreamTask& all, const StreamSpec& stream,
                                      Random random) {
  std::vector<StreamTask> listed;
  std::vector<Dataset> parts;
  std::vector<int64_t> sizes;
  for (const StreamSpec::Task& task : stream.tasks) {
    at_place(task.where,
             [&] { listed.push_back(with_test(all.train.select(task.classes), all.test)); });
    parts.push_back(listed.back().train);
    sizes.push_back(std::ssize(parts.back().classes()));
  }
  if (!listed.empty() && !stream.shuffle_classes) return listed;

  const Dataset train = listed.empty() ? all.train : Dataset::join(parts);
  std::vector<ClassShare> classes = whole_classes(train);
  if (stream.shuffle_classes) shuffle(classes, random);
  std::vector<StreamTask> tasks;
  at_place(stream.tasks_where, [&] {
    if (listed.empty()) sizes = even_sizes(std::ssize(classes), stream.task_count);
    if (std::reduce(sizes.begin(), sizes.end()) != std::ssize(classes))
      fail<UsageError>("a class that is in several tasks cannot be shuffled");
    for (auto first = classes.begin(); const int64_t size : sizes) {
      tasks.push_back(with_test(train.select(std::vector(first, first + size)), all.test));
      first += size;
    }
  });
  return tasks;
}

}  // namespace

StreamTask StreamMaker::open(const DataSpec& data, const StreamSpec& stream, std::uint64_t seed) {
  const auto labelled = [&](const std::string& source, const std::string& part) {
    const auto key = std::pair(source, part);
    if (!opened_.contains(key)) {
      at_place(data.where, [&] {
        const Dataset images = Dataset::open(source, runtime_, part);
        opened_.emplace(key, images.select(whole_classes(images)));
      });
    }
    return opened_.at(key);
  };
  const Dataset train = labelled(data.train, "train");
  StreamTask all = stream.validation > 0 ? hold_out(train, stream.validation)
                                         : StreamTask{train, labelled(data.test, "test")};
  if (all.test.size() == 0) {
    fail<UsageError>("{}: the validation share leaves no image to score on", data.where);
  }
  if (stream.long_tail > 1) {
    all.train = with_long_tail(all.train, stream.long_tail, Random(seed).fork("tail"));
  }
  return all;
}

std::vector<StreamTask> StreamMaker::tasks(const StreamSpec& stream, std::uint64_t seed) {
  std::vector<StreamTask> tasks;
  tasks.reserve(stream.data.size());
  for (const DataSpec& data : stream.data) tasks.push_back(open(data, stream, seed));
  if (stream.scenario == Scenario::permuted) {
    tasks = permute(tasks[0], stream.task_count, Random(seed).fork("permutations"));
  } else if (stream.scenario != Scenario::data_incremental) {
    return split_classes(tasks[0], stream, Random(seed).fork("class order"));
  }
  for (std::size_t i = 0; i < tasks.size() && !stream.shared_labels; ++i) {
    const std::string prefix =
        (stream.scenario == Scenario::permuted ? std::to_string(i + 1) : stream.data[i].name) + "/";
    tasks[i] = {tasks[i].train.with_prefix(prefix), tasks[i].test.with_prefix(prefix)};
  }
  return tasks;
}

Dataset thinned(const Dataset& images, int64_t count) {
  if (images.size() <= count) return images;
  ImageList list = images.images();
  for (int64_t i = 0; i < count; ++i) list.items[i] = list.items[i * images.size() / count];
  list.items.resize(count);
  return Dataset(std::move(list));
}

}  // namespace reverie
