#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"
#include "data/readers.hpp"
#include "store/download.hpp"

namespace reverie {
namespace {

struct KnownSet {
  std::string_view set;
  std::string_view part;
  std::string_view site;
  // SHA-256 of the unzipped files: mirrors zip the same bytes differently.
  std::string_view images_hash;
  std::string_view labels_hash;
};

constexpr std::string_view kMnistSite = "https://ossci-datasets.s3.amazonaws.com/mnist";
constexpr std::string_view kFashionSite =
    "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com";
constexpr std::size_t kMaxUnzippedBytes = std::size_t{1} << 26U;

constexpr std::array<KnownSet, 4> kKnownSets = {{
    {"mnist", "train", kMnistSite,
     "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
     "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5"},
    {"mnist", "test", kMnistSite,
     "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
     "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2"},
    {"fashion-mnist", "train", kFashionSite,
     "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
     "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"},
    {"fashion-mnist", "test", kFashionSite,
     "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
     "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"},
}};

std::string file_name(const KnownSet& known, std::string_view kind) {
  return fmt::format("{}-{}-ubyte", known.part == "test" ? "t10k" : "train", kind);
}

fs::path cache_folder() {
  return cache_home() / "reverie";
}

std::optional<fs::path> find_on_disk(const KnownSet& known) {
  std::vector<fs::path> folders = {fs::path("/usr/share/datasets") / known.set,
                                   cache_folder() / known.set};
  if (const std::string data = environment("REVERIE_DATA"); !data.empty()) {
    folders.insert(folders.begin(), fs::path(data) / known.set);
  }
  for (const fs::path& folder : folders) {
    for (const char* suffix : {"", ".gz"}) {
      const fs::path images = folder / (file_name(known, "images-idx3") + suffix);
      std::error_code ignored;
      if (fs::exists(images, ignored)) return images;
    }
  }
  return std::nullopt;
}

fs::path fetch(const KnownSet& known, std::string_view kind, std::string_view hash,
               const Runtime& runtime) {
  const std::string mirror = environment("REVERIE_MIRROR");
  const std::string file = file_name(known, kind) + ".gz";
  const std::string url = mirror.empty() ? fmt::format("{}/{}", known.site, file)
                                         : fmt::format("{}/{}/{}", mirror, known.set, file);
  const fs::path path = cache_folder() / known.set / file;
  const auto verify = [&](const fs::path& draft) {
    if (sha256(open_maybe_gzipped(draft)(kMaxUnzippedBytes)) != hash) {
      fail("{} does not match its checksum", url);
    }
  };
  try {
    download({url}, path, verify, runtime);
  } catch (const Error& error) {
    fail("{}; to work offline, put the IDX files in $REVERIE_DATA/{}", error.what(), known.set);
  }
  return path;
}

}  // namespace

std::optional<fs::path> find_known_set(const std::string& name, const Runtime& runtime) {
  std::vector<std::string> names;
  for (const KnownSet& known : kKnownSets) {
    names.push_back(fmt::format("{}:{}", known.set, known.part));
    if (names.back() != name) continue;
    if (auto found = find_on_disk(known)) return found;
    // Labels first: an images file in the cache then means that both are there.
    fetch(known, "labels-idx1", known.labels_hash, runtime);
    return fetch(known, "images-idx3", known.images_hash, runtime);
  }
  const bool looks_like_one = name.ends_with(":train") || name.ends_with(":test") ||
                              name.starts_with("mnist:") || name.starts_with("fashion-mnist:");
  if (looks_like_one) fail<UsageError>("unknown data set '{}'; {}", name, suggest(name, names));
  return std::nullopt;
}

}  // namespace reverie
