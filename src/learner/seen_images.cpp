#include "learner/seen_images.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/fail.hpp"
#include "store/safetensors.hpp"

namespace reverie {
namespace {

constexpr const char* kFormat = "reverie-seen";
constexpr int64_t kKeyBytes = sizeof(Secret::Key);

/// The first says which row is a batch's, and the second hides its key there.
std::pair<int64_t, Secret::Key> place_and_mask(const Secret& salt, const std::string& fingerprint) {
  const Secret own = salt.fork(fingerprint);
  return {own.fork("place").number(), own.fork("mask").key()};
}

Secret::Key masked(const unsigned char* key, Secret::Key mask) {
  for (unsigned char& byte : mask) byte ^= *key++;
  return mask;
}

}  // namespace

bool contains(const Fingerprints& known, const std::string& fingerprint, const std::string& name) {
  const auto [first, end] = known.equal_range(fingerprint);
  return std::any_of(first, end, [&](const auto& each) { return each.second == name; });
}

SeenImages SeenImages::read(const fs::path& path, const Fingerprints& known) try {
  if (read_metadata(path)["format"] != kFormat) return {};
  TensorFile file = read_tensor_file(path);
  const Secret salt = Secret::of(file.metadata["salt"]);
  const auto places = file.tensors.at("places").accessor<int64_t, 1>();
  const Tensor keys = file.tensors.at("keys").view({places.size(0), kKeyBytes});
  const Tensor counts = file.tensors.at("counts").view({places.size(0)});
  const std::vector<Tensor> digests = file.tensors.at("digests").flatten().split_with_sizes(
      {counts.const_data_ptr<int64_t>(), static_cast<std::size_t>(counts.numel())});
  std::unordered_map<int64_t, int64_t> rows;
  for (int64_t row = 0; row < places.size(0); ++row) rows[places[row]] = row;

  SeenImages seen;
  for (const auto& [fingerprint, name] : known) {
    const auto [place, mask] = place_and_mask(salt, fingerprint);
    const auto found = rows.find(place);
    if (found == rows.end()) continue;
    const Tensor& own = digests[found->second];
    const auto* first = own.const_data_ptr<int64_t>();
    seen.batches_[fingerprint] = {
        Secret::with_key(
            masked(keys.const_data_ptr<std::uint8_t>() + (found->second * kKeyBytes), mask)),
        std::make_shared<std::vector<int64_t>>(first, first + own.numel())};
  }
  return seen;
} catch (const std::exception&) {
  return {};  // `learn` says so when it matters.
}

void SeenImages::write(const fs::path& path, const Access& access) const {
  if (batches_.empty()) {
    if (read_metadata(path)["format"] == kFormat) remove_file(path);
    return;
  }
  require_own_file(path, kFormat, kSeenEnding);
  const std::string salt_text = fmt::format("{:02x}", fmt::join(Secret::random().key(), ""));
  const Secret salt = Secret::of(salt_text);
  const Tensor keys = at::empty({std::ssize(batches_), kKeyBytes}, at::kByte);
  std::vector<int64_t> places;
  std::vector<int64_t> counts;
  std::vector<int64_t> digests;
  for (const auto& [fingerprint, batch] : batches_) {
    const auto [place, mask] = place_and_mask(salt, fingerprint);
    std::ranges::copy(masked(batch.key.key().data(), mask),
                      keys.mutable_data_ptr<std::uint8_t>() + (std::ssize(places) * kKeyBytes));
    places.push_back(place);
    counts.push_back(std::ssize(*batch.digests));
    digests.insert(digests.end(), batch.digests->begin(), batch.digests->end());
  }
  write_tensor_file(path,
                    {{{"format", kFormat}, {"salt", salt_text}},
                     {{"places", index_tensor(places)},
                      {"keys", keys},
                      {"counts", index_tensor(counts)},
                      {"digests", index_tensor(digests)}}},
                    access);
}

std::vector<std::vector<std::string>> SeenImages::find(const std::vector<Secret>& marks) const {
  std::vector<std::vector<std::string>> found(marks.size());
  std::map<Secret::Key, std::unordered_multimap<int64_t, std::size_t>> by_key;
  for (const auto& [fingerprint, batch] : batches_) {
    const auto [entry, is_new] = by_key.try_emplace(batch.key.key());
    auto& positions = entry->second;
    for (std::size_t i = 0; is_new && i < marks.size(); ++i)
      positions.emplace(batch.key.fork(marks[i].bytes()).number(), i);
    for (const int64_t digest : *batch.digests) {
      for (auto [each, end] = positions.equal_range(digest); each != end; ++each)
        found[each->second].push_back(fingerprint);
    }
  }
  return found;
}

void SeenImages::add(const std::string& fingerprint, const std::vector<Secret>& marks) {
  const Secret key = batches_.empty() ? Secret::random() : batches_.begin()->second.key;
  std::vector<int64_t> digests;
  digests.reserve(marks.size());
  for (const Secret& mark : marks) digests.push_back(key.fork(mark.bytes()).number());
  std::ranges::sort(digests);
  digests.erase(std::ranges::unique(digests).begin(), digests.end());
  batches_[fingerprint] = {key, std::make_shared<std::vector<int64_t>>(std::move(digests))};
}

void SeenImages::add(const SeenImages& other) {
  batches_.insert(other.batches_.begin(), other.batches_.end());
}

void SeenImages::keep_only(const Fingerprints& known) {
  std::erase_if(batches_, [&](const auto& each) { return !known.contains(each.first); });
}

}  // namespace reverie
