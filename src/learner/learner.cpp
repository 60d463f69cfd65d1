#include "reverie/learner.hpp"

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"
#include "learner/estimates.hpp"
#include "learner/model.hpp"
#include "methods/recipe.hpp"
#include "methods/registry.hpp"
#include "stats/accounting.hpp"

namespace reverie {
namespace {

constexpr int kMaxDreamsPerClass = 64;

std::vector<TagInfo> tags_of(const ModelRecord& record) {
  std::vector<TagInfo> tags;
  std::map<std::string, std::size_t> positions;
  std::map<std::pair<std::string, std::string>, std::size_t> rows;
  for (const TaskInfo& task : record.tasks) {
    if (task.tag.empty()) continue;
    const auto [position, is_new] = positions.emplace(task.tag, tags.size());
    if (is_new) tags.push_back({task.tag, task.date});
    std::vector<ClassCount>& classes = tags[position->second].classes;
    for (const LearnedClass& each : task.classes) {
      const auto [row, is_first] = rows.emplace(std::pair(task.tag, each.name), classes.size());
      if (is_first) classes.push_back({each.name, 0});
      classes[row->second].images += each.images;
    }
  }
  return tags;
}

std::optional<PrivacySpent> privacy_of(const Model& model) {
  const Abilities own = model.method->abilities();
  if (own.epsilon == 0) return std::nullopt;
  const int64_t tasks = model.record.private_tasks;
  const double mu = gaussian_mu(own.epsilon, own.delta) * std::sqrt(static_cast<double>(tasks));
  return PrivacySpent{own.epsilon, own.delta, tasks,
                      tasks > 1 ? gaussian_epsilon(mu, own.delta) : own.epsilon};
}

}  // namespace

Learner::Learner(const LearnerOptions& options, Runtime runtime) : runtime_(std::move(runtime)) {
  const Engine checked(runtime_);
  ModelRecord record;
  record.method = kAutomatic;
  record.budget = "standard";
  model_ = std::make_shared<Model>(Model{record, nullptr});
  configure(options);
}

void Learner::configure(const LearnerOptions& options) {
  Model next{configured(model_->record, options), nullptr, model_->seen, model_->erased,
             model_->access};
  require_allowed(next.record.method, runtime_);
  if (model_->method) {
    const Engine engine(runtime_);
    next.method = rebuild(next.record, tensors_of(model_->slots()), engine.device());
    next.method->reconfigure(model_->record.settings, engine);
    next.record.settings = options_of(*next.method).values();
  }
  model_ = std::make_shared<Model>(std::move(next));
}

void Learner::dream(const fs::path& png, int per_class, std::uint64_t seed) const {
  if (per_class < 1 || per_class > kMaxDreamsPerClass) {
    fail<UsageError>("images per class must be from 1 to {}, not {}", kMaxDreamsPerClass,
                     per_class);
  }
  const Model& model = trained();
  model.require_whole("dream");
  check_output(png, {".png"});
  const Tensor images = model.method->dream(per_class, Random(seed), Engine(runtime_));
  if (!images.defined())
    fail("this {} model has no image generator; --method dfgr, dfgr-plus, dfcil or mfgr trains one",
         model.record.method);
  write_file(png, encode_sheet(images.cpu(), model.record.classes), model.access);
}

ModelInfo Learner::info() const {
  const ModelRecord& record = model_->record;
  ModelInfo info{record.method,   record.budget,
                 record.seed,     record.input,
                 record.settings, {},
                 record.tasks,    {}};
  info.pixels = {record.pixels.range, record.pixels.bands, record.pixels.pages};
  std::map<std::string, int64_t> images;
  for (const TaskInfo& task : record.tasks) {
    for (const LearnedClass& each : task.classes) images[each.name] += each.images;
  }
  for (const std::string& name : record.classes) info.classes.push_back({name, images[name]});
  if (!model_->method) return info;

  info.estimates = estimates_of(*model_);
  for (TaskInfo& task : info.tasks) add_estimates(task, info.estimates);
  info.judges_novelty = model_->statistical() != nullptr;
  info.predicts_only = record.predicts_only;
  info.tags = tags_of(record);
  info.operating_point = record.operating_point;
  info.privacy = privacy_of(*model_);

  std::map<std::string, int64_t> bytes;
  for (const Slot& slot : model_->slots()) {
    bytes[slot.name.substr(0, slot.name.find('.'))] += static_cast<int64_t>(slot.tensor->nbytes());
  }
  for (const auto& [name, size] : bytes) info.parts.push_back({name, size});
  return info;
}

const Model& Learner::trained() const {
  if (model_->record.tasks.empty()) fail<UsageError>("the learner has not learned a task yet");
  return *model_;
}

}  // namespace reverie
