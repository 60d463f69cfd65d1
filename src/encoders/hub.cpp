#include "encoders/hub.hpp"

#include <algorithm>
#include <fstream>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"
#include "store/download.hpp"

namespace reverie {
namespace {

constexpr std::size_t kSha256Digits = 64;
constexpr int kMaxRedirects = 10;
constexpr long kUnauthorized = 401;
constexpr long kNotFound = 404;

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

/// Whether it is safe as part of a path and of a URL.
bool is_plain_path(const std::string& name) {
  const auto allowed = [](unsigned char letter) {
    return letter < 0x80 &&
           (std::isalnum(letter) != 0 || std::string_view("._-/").contains(letter));
  };
  return std::ranges::all_of(name, allowed) && name.find_first_of("./") != 0 &&
         !name.ends_with('/') && !name.contains("..");
}

bool is_offline() {
  return is_on("HF_HUB_OFFLINE") || is_on("TRANSFORMERS_OFFLINE");
}

/// "https://host:port/"
std::string origin_of(const std::string& url) {
  return url.substr(0, url.find('/', url.find("//") + 2) + 1);
}

Request request_for(const std::string& url, const std::string& token) {
  return {url, token, parse_number<int>(environment("HF_HUB_DOWNLOAD_TIMEOUT")).value_or(30)};
}

/// Stops at a redirect to where the file is stored: its URL may be signed for GET alone.
ResponseHead hub_head(Request request, const Runtime& runtime) {
  for (int hop = 0; hop < kMaxRedirects; ++hop) {
    ResponseHead head = request_head(request, runtime);
    const bool leaves = origin_of(head.redirect) != origin_of(request.url);
    const bool describes_file =
        head.headers.contains("x-linked-etag") && head.headers.contains("x-repo-commit");
    if (head.redirect.empty() || describes_file ||
        (leaves && head.headers.contains("x-repo-commit")))
      return head;
    if (leaves) request.token.clear();
    request.url = head.redirect;
  }
  fail("cannot download {}: it redirects without end", request.url);
}

}  // namespace

bool is_hub_name(const std::string& name) {
  return is_plain_path(name) && std::ranges::count(name, '/') == 1;
}

HubRepository::HubRepository(std::string name, const std::string& revision, const Runtime& runtime)
    : name_(std::move(name)), branch_(revision.empty() ? "main" : revision), runtime_(runtime) {
  if (!is_plain_path(branch_))
    fail<UsageError>("the revision '{}' is not the name of a commit, a branch or a tag", revision);
  std::string folder = "models--" + name_;
  folder.replace(folder.find('/'), 1, "--");
  root_ = fs::path(setting({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, hub_home() / "hub")) / folder;
  if (!is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
    token_ = trim(setting({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"},
                          first_line(setting({"HF_TOKEN_PATH"}, hub_home() / "token"))));
  }
  const std::string known = is_hash(branch_) ? branch_ : first_line(root_ / "refs" / branch_);
  if (!is_hash(known)) return;
  commit_ = known;
  if (revision.empty() || revision == known || is_offline()) branch_.clear();
}

std::string HubRepository::url_of(const std::string& revision, const std::string& file) const {
  std::string endpoint = setting({"HF_ENDPOINT"}, "https://huggingface.co");
  if (endpoint.ends_with('/')) endpoint.pop_back();
  return fmt::format("{}/{}/resolve/{}/{}", endpoint, name_, fmt::join(split(revision, '/'), "%2F"),
                     file);
}

HubRepository::Metadata HubRepository::metadata(const std::string& file) {
  if (is_offline())
    fail("{} of {} is not in the cache, and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set", file,
         name_);
  const std::string url = url_of(branch_.empty() ? commit_ : branch_, file);
  ResponseHead head;
  try {
    head = hub_head(request_for(url, token_), runtime_);
  } catch (const HttpError& refusal) {
    if (refusal.status != kUnauthorized || token_.empty()) throw;
    // A public model needs no token.
    try {
      head = hub_head(request_for(url, ""), runtime_);
    } catch (const HttpError&) {
      fail("{}; the hub refused your token, so renew HF_TOKEN or log in again", refusal.what());
    }
    token_.clear();
    if (runtime_.on_warning)
      runtime_.on_warning(
          fmt::format("the hub refused your token; {} is public, and needs none", name_));
  }
  auto& headers = head.headers;
  Metadata found{headers["x-repo-commit"],
                 headers[headers.contains("x-linked-etag") ? "x-linked-etag" : "etag"],
                 parse_number<int64_t>(headers["x-linked-size"])};
  if (!found.size && head.redirect.empty())
    found.size = parse_number<int64_t>(headers["content-length"]);
  if (found.tag.starts_with("W/")) found.tag.erase(0, 2);
  std::erase(found.tag, '"');
  if (!is_hash(found.commit) || !is_hash(found.tag) || (branch_.empty() && found.commit != commit_))
    fail("{} did not answer as the Hugging Face hub does", url);
  return found;
}

void HubRepository::fetch(const std::string& file) {
  const Metadata found = metadata(file);
  commit_ = found.commit;
  if (!branch_.empty()) {
    const fs::path reference = root_ / "refs" / std::exchange(branch_, "");
    fs::create_directories(reference.parent_path());
    write_file(reference, commit_);
  }
  if (is_cached(file)) return;
  Request request = request_for(url_of(commit_, file), token_);
  request.size = found.size;
  const fs::path blob = root_ / "blobs" / found.tag;
  const auto verify = [&](const fs::path& draft) {
    // A small file's tag is git's hash, not that of its bytes.
    if (found.tag.size() == kSha256Digits && sha256(read_file(draft)) != found.tag)
      fail("{} does not match its checksum", request.url);
  };
  if (!fs::exists(blob)) download(request, blob, verify, runtime_);
  const fs::path link = in_snapshot(file);
  fs::create_directories(link.parent_path());
  std::error_code ignored;
  fs::create_symlink(blob.lexically_relative(link.parent_path()), link, ignored);
  if (!fs::exists(link)) replace_file(blob, link);  // The file system has no symbolic links.
}

bool HubRepository::is_cached(const std::string& name) const {
  std::error_code ignored;
  return !commit_.empty() && fs::exists(in_snapshot(name), ignored);
}

fs::path HubRepository::file(const std::string& name) {
  if (!is_plain_path(name))
    fail("{} names a file '{}', which cannot be one of its own", name_, name);
  try {
    if (!branch_.empty() || !is_cached(name)) fetch(name);
  } catch (const HttpError&) {
    throw;
  } catch (const Error&) {
    if (!is_cached(name)) throw;
    branch_.clear();  // The hub cannot be reached, so the branch is where it last was.
  }
  return in_snapshot(name);
}

std::optional<fs::path> HubRepository::find(const std::string& name) {
  const fs::path absence = root_ / ".no_exist" / commit_ / name;
  if (fs::exists(absence) && !is_cached(name)) return std::nullopt;
  try {
    return file(name);
  } catch (const HttpError& error) {
    if (error.status != kNotFound || commit_.empty()) throw;
    std::error_code ignored;
    fs::create_directories(absence.parent_path(), ignored);
    const std::ofstream marker(absence);
    return std::nullopt;
  }
}

}  // namespace reverie
