#include "methods/experts.hpp"

#include <cmath>

#include "core/fail.hpp"

namespace reverie {
namespace {

constexpr int64_t kImagesForLevel = 256;
// Other tasks' images get about this share of the vote that a class's own training images get, from
// the class that they look most like. It is taken off, so that having an expert is no advantage.
constexpr double kNeutralShare = 0.5;
// A network learns a small class by heart, and votes lower for its new images: by about this much
// for each factor of e that the class is short of kManyImages.
constexpr double kSmallClassLift = 1.2;
constexpr double kManyImages = 400;
// This share of the votes only repeats what the head knows, and must not add to its confidence.
constexpr double kRepeatedShare = 0.65;

/// A class's vote is the mean, over the four turns, of how far its logit for that turn stands above
/// the mean logit.
Linear votes_from(const Linear& head) {
  const Tensor weight =
      (head.weight - head.weight.mean(0)).view({-1, kTurns * head.weight.size(1)});
  return {{weight / kTurns, (head.bias - head.bias.mean()).view({-1, kTurns}).mean(1)}};
}

Tensor lifts_for(const Tensor& counts) {
  return kSmallClassLift * (kManyImages / counts.to(at::kFloat)).log().clamp_min(0);
}

Network turned(const PlainNet& expert) {
  return sequence(Views{Views::Kind::turns, expert.top()});
}

PlainNet unfilled(ImageShape input, int64_t width) {
  Initializer blank = Initializer::blank(std::numeric_limits<int64_t>::max());
  return PlainNet::make(input, width, blank);
}

}  // namespace

void Experts::declare(OptionTable& table) {
  table.add("expert.width", width_, {1, 128}, "Channels of each task's first layers.").fixed();
  schedule_.declare(table, "expert");
  table.add(
      "expert.coarse", coarse_share_, {0, 1},
      "This share of the steps, at the start, sees images of 32 pixels or more at half size.");
  table.add("expert.weight", weight_, {0, 1e6}, "Of the experts' votes. 0 leaves them out.");
  table.add("expert.consulted", consulted_, {0, 1e6},
            "Each image consults so many: those with its likeliest classes. 0 is all.");
}

void Experts::build(ImageShape input) {
  input_ = input;
  networks_ = at::empty({0}, at::kHalf);
  voters_ = at::empty({0}, at::kLong);
  votes_ = {{at::empty({0, kTurns * PlainNet::top_size(width_)}), at::empty({0})}};
  lifts_ = at::empty({0});
  repeated_ = at::zeros({1});
}

void Experts::grow(int64_t classes) {
  for (Tensor* rows : {&voters_, &votes_.weight, &votes_.bias, &lifts_}) pad_rows(*rows, classes);
}

int64_t Experts::values_of_one() const {
  return bytes_in(unfilled(input_, width_).slots("")) / static_cast<int64_t>(sizeof(float));
}

int64_t Experts::count() const {
  return networks_.numel() / values_of_one();
}

PlainNet Experts::expert(int64_t index) const {
  if (index < 0 || index >= count()) fail("the model names an expert that it does not hold");
  PlainNet network = unfilled(input_, width_);
  int64_t first = index * values_of_one();
  for (const Slot& slot : network.slots("")) {
    *slot.tensor =
        networks_.narrow(0, first, slot.tensor->numel()).view_as(*slot.tensor).to(at::kFloat);
    first += slot.tensor->numel();
  }
  return network;
}

void Experts::learn(const Task& task, const TurnTraining& training) {
  const std::vector<int64_t>& classes = training.classes();
  const int64_t known = std::ranges::lower_bound(classes, task.classes.old) - classes.begin();
  if (known == std::ssize(classes)) return;
  const at::Device device = task.engine.device();
  Initializer initializer(task.random.fork("expert weights"));
  PlainNet network =
      count() > 0 ? expert(count() - 1) : PlainNet::make(input_, width_, initializer);
  const Slots state = network.slots("expert");
  move_to(state, device);
  const Linear votes = votes_from(training.train(
      "expert", network.top(), state, PlainNet::top_size(width_), schedule_, coarse_share_));

  std::vector<Tensor> parts = {networks_};
  for (const Slot& slot : state) parts.push_back(slot.tensor->flatten().to(at::kHalf));
  networks_ = at::cat(parts);
  const Batch own = training.sample(kImagesForLevel);
  const Tensor level =
      features_of(frozen(turned(network) + sequence(votes)), own.images, task.engine)
          .gather(1, own.labels.unsqueeze(1))
          .mean();
  const Tensor added = upload(index_tensor(classes).slice(0, known), device);
  voters_.index_fill_(0, added, count());
  votes_.weight.index_copy_(0, added, votes.weight.slice(0, known));
  votes_.bias.index_copy_(0, added, votes.bias.slice(0, known) - (kNeutralShare * level));
}

void Experts::calibrate(const Tensor& counts) {
  lifts_ = lifts_for(counts).to(voters_.device()) * (voters_ > 0);
  repeated_ = at::full_like(repeated_, kRepeatedShare);
}

void Experts::upgrade_format_1(NamedTensors& tensors, const Tensor& counts) {
  consulted_ = 0;  // So that it answers as it did.
  // The constants of that format, which today's may leave behind.
  const Tensor shortfall = (400 / counts.to(at::kFloat)).log().clamp_min(0);
  tensors["experts.lifts"] = 1.2 * shortfall * (counts >= 8);
  tensors["experts.repeated"] = at::full({1}, 0.65F);
}

std::map<int64_t, Tensor> Experts::constituencies() const {
  std::map<int64_t, Tensor> all;
  for (const Tensor& voter : std::get<0>(at::_unique(voters_.cpu())).unbind()) {
    const auto number = voter.item<int64_t>();
    if (number != 0 && weight_ > 0) all[number] = (voters_ == number).nonzero().flatten();
  }
  return all;
}

std::vector<Network> Experts::voting_networks() const {
  std::vector<Network> all;
  for (const auto& [number, classes] : constituencies()) {
    const Linear own{
        {votes_.weight.index_select(0, classes), votes_.bias.index_select(0, classes)}};
    all.push_back(turned(expert(std::max<int64_t>(number, 0) - 1)) + sequence(own));
  }
  return all;
}

Network Experts::features_and_votes(const Network& features, const Quadratic& head) const {
  std::vector<Network> experts = voting_networks();
  if (experts.empty()) return features;
  if (consulted_ == 0 || consulted_ >= std::ssize(experts)) {
    experts.insert(experts.begin(), features);
    return sequence(Concat{experts});
  }
  Gated gated{features, sequence(head), experts, {}, consulted_};
  for (const auto& [number, classes] : constituencies()) gated.classes.push_back(classes);
  return sequence(gated);
}

Quadratic Experts::with_votes(const Quadratic& head) const {
  const at::Device device = head.linear.weight.device();
  std::vector<Tensor> columns = {head.linear.weight};
  for (const auto& [number, classes] : constituencies())
    columns.push_back(weight_ * at::one_hot(classes, voters_.size(0)).t().to(device, at::kFloat));
  if (columns.size() == 1) return head;
  const double temperature = 1 + (repeated_.item<double>() * weight_);
  Quadratic last = head;
  last.linear = {{at::cat(columns, 1) / temperature,
                  (head.linear.bias + (weight_ * lifts_.to(device))) / temperature}};
  if (const Linear& own = head.projections; own.weight.defined()) {
    const int64_t votes = last.linear.weight.size(1) - own.weight.size(1);
    last.projections = {{at::constant_pad_nd(own.weight, {0, votes}) / std::sqrt(temperature),
                         own.bias / std::sqrt(temperature)}};
  }
  return last;
}

void Experts::append(const Experts& other) {
  if (width_ != other.width_) fail("its experts have another width");
  append_rows(voters_, other.voters_ + (count() * other.voters_.sign()));
  append_rows(networks_, other.networks_);
  append_rows(votes_.weight, other.votes_.weight);
  append_rows(votes_.bias, other.votes_.bias);
}

void Experts::regroup(const ClassGroups& groups) {
  const Experts before = *this;
  build(input_);
  grow(std::ssize(groups));
  move_to(slots(), before.networks_.device());
  std::map<int64_t, int64_t> renumbered;
  for (int64_t group = 0; group < std::ssize(groups); ++group) {
    const int64_t label = groups[group][0];
    const auto voter = before.voters_[label].item<int64_t>();
    if (groups[group].size() > 1 || voter < 1 || voter > before.count()) continue;
    if (renumbered.emplace(voter, count() + 1).second) {
      append_rows(networks_,
                  before.networks_.narrow(0, (voter - 1) * values_of_one(), values_of_one()));
    }
    voters_[group] = renumbered[voter];
    votes_.weight[group] = before.votes_.weight[label];
    votes_.bias[group] = before.votes_.bias[label];
  }
}

Slots Experts::slots() {
  return Slots{{.name = "experts.networks", .tensor = &networks_, .any_length = true},
               {"experts.voters", &voters_},
               {"experts.lifts", &lifts_},
               {"experts.repeated", &repeated_}} +
         reverie::slots(votes_, "experts.votes");
}

}  // namespace reverie
