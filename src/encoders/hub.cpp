#include "encoders/hub.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"
#include "store/download.hpp"

namespace reverie {
namespace {

constexpr std::size_t kSha256Digits = 64;

/// The first of the variables that is set, or else `otherwise`.
std::string setting(std::initializer_list<const char*> names, const std::string& otherwise) {
  for (const char* name : names) {
    const std::string value = environment(name);
    if (!value.empty()) {
      return value.starts_with("~/") ? environment("HOME") + value.substr(1) : value;
    }
  }
  return otherwise;
}

bool is_on(const char* name) {
  const std::string value = ascii_lower(environment(name));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

fs::path hub_home() {
  return setting({"HF_HOME"}, cache_home() / "huggingface");
}

std::string first_line(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored) || fs::is_empty(path, ignored)) return "";
  return std::string(trim(read_file(path)));
}

/// Revisions and tags become file names, so nothing else may pass.
bool is_hash(const std::string& text) {
  return text.size() >= 40 && text.size() <= kSha256Digits &&
         text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

Request request_for(const std::string& repository, const std::string& revision,
                    const std::string& file) {
  std::string endpoint = setting({"HF_ENDPOINT"}, "https://huggingface.co");
  if (endpoint.ends_with('/')) endpoint.pop_back();
  Request request{fmt::format("{}/{}/resolve/{}/{}", endpoint, repository, revision, file)};
  if (!is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
    request.token =
        setting({"HF_TOKEN"}, first_line(setting({"HF_TOKEN_PATH"}, hub_home() / "token")));
  }
  request.timeout_seconds = parse_number<int>(environment("HF_HUB_DOWNLOAD_TIMEOUT")).value_or(30);
  return request;
}

/// Puts one file into the cache as huggingface_hub would, and returns its revision.
std::string fetch(const fs::path& root, const std::string& repository, const std::string& revision,
                  const std::string& file, const Runtime& runtime) {
  if (is_on("HF_HUB_OFFLINE")) {
    fail("{} is not in the cache, and HF_HUB_OFFLINE is set", repository);
  }
  const Request asked = request_for(repository, revision.empty() ? "main" : revision, file);
  auto headers = response_headers(asked);
  const auto& tags = headers[headers.contains("x-linked-etag") ? "x-linked-etag" : "etag"];
  std::string tag = tags.empty() ? "" : tags.back();
  if (tag.starts_with("W/")) tag.erase(0, 2);
  std::erase(tag, '"');
  const std::string commit = headers.contains("x-repo-commit") ? headers["x-repo-commit"][0] : "";
  if (!is_hash(commit) || !is_hash(tag) || (!revision.empty() && commit != revision)) {
    fail("{} did not answer as the Hugging Face hub does", asked.url);
  }

  const fs::path blob = root / "blobs" / tag;
  const auto verify = [&](const fs::path& draft) {
    // A small file's tag is git's hash, not that of its bytes.
    if (tag.size() == kSha256Digits && sha256(read_file(draft)) != tag) {
      fail("{} does not match its checksum", asked.url);
    }
  };
  if (!fs::exists(blob)) download(request_for(repository, commit, file), blob, verify, runtime);
  const fs::path link = root / "snapshots" / commit / file;
  fs::create_directories(link.parent_path());
  std::error_code error;
  fs::create_symlink(fs::path("../../blobs") / tag, link, error);
  if (!fs::exists(link)) fail("cannot write '{}': {}", link.string(), error.message());
  return commit;
}

}  // namespace

bool is_hub_name(const std::string& name) {
  const auto allowed = [](unsigned char letter) {
    return letter < 0x80 && (std::isalnum(letter) != 0 ||
                             std::string_view("._-/").find(letter) != std::string::npos);
  };
  return std::ranges::all_of(name, allowed) && std::ranges::count(name, '/') == 1 &&
         name.find_first_of("./") != 0 && !name.ends_with('/') &&
         name.find("..") == std::string::npos;
}

Snapshot hub_snapshot(const std::string& repository, const std::string& revision,
                      const std::vector<std::string>& files, const Runtime& runtime) {
  if (!revision.empty() && !is_hash(revision)) {
    fail<UsageError>("the revision '{}' is not a commit hash", revision);
  }
  std::string folder = "models--" + repository;
  folder.replace(folder.find('/'), 1, "--");
  const fs::path root =
      fs::path(setting({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, hub_home() / "hub")) / folder;
  const std::string cached_main = first_line(root / "refs/main");
  std::string commit = revision.empty() && is_hash(cached_main) ? cached_main : revision;
  const bool newest = commit.empty();
  for (const std::string& file : files) {
    if (commit.empty() || !fs::exists(root / "snapshots" / commit / file)) {
      commit = fetch(root, repository, commit, file, runtime);
    }
  }
  if (newest) {
    fs::create_directories(root / "refs");
    write_file(root / "refs/main", commit);
  }
  return {root / "snapshots" / commit, commit};
}

}  // namespace reverie
