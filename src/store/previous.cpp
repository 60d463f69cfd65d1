#include "store/previous.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "core/fail.hpp"
#include "core/secret.hpp"

namespace reverie {
namespace {

constexpr const char* kSealedFormat = "reverie-sealed";

fs::path key_file() {
  const std::string state = environment("XDG_STATE_HOME");
  return (state.empty() ? fs::path(environment("HOME")) / ".local/state" : fs::path(state)) /
         "reverie/undo.key";
}

/// Nothing if there is none, and none can be made.
std::optional<Secret> user_key() {
  const fs::path path = key_file();
  std::error_code ignored;
  try {
    if (!fs::exists(path, ignored)) {
      fs::create_directories(path.parent_path(), ignored);
      AtomicFile file(path, {.mode = 0600});
      file.write(Secret::random().bytes());
      // Unlike a rename, a link cannot replace the key that another process has just made.
      fs::create_hard_link(file.draft(), path, ignored);
    }
    return Secret::of(read_file(path));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void keep_previous(const fs::path& model, bool sealed) {
  const fs::path previous = beside(model, kPreviousEnding);
  if (!sealed) return link_or_copy(write_target(model), previous);
  const std::optional<Secret> key = user_key();
  if (!key) return remove_previous(model);
  if (fs::is_symlink(previous)) remove_previous(model);
  write_tensor_file(previous,
                    {{{"format", kSealedFormat}}, {{"model", key->seal(read_bytes(model))}}},
                    Access::of(model));
}

void remove_previous(const fs::path& model) {
  remove_file(beside(model, kPreviousEnding));
}

void restore_previous(const fs::path& model, const std::function<void(const fs::path&)>& check) {
  const fs::path previous = beside(model, kPreviousEnding);
  if (!fs::exists(previous))
    fail("there is nothing to undo: '{}' does not exist", previous.string());
  const Access access = Access::of(fs::exists(model) ? model : previous);
  if (read_metadata(previous)["format"] == kSealedFormat) {
    const std::optional<Secret> key = user_key();
    const Tensor bytes = key ? key->unseal(read_tensor_file(previous).tensors["model"]) : Tensor();
    if (!bytes.defined()) {
      fail(
          "'{}' is sealed, since the last change was of a few images; only the account that made "
          "it can undo it, with its own '{}'",
          previous.string(), key_file().string());
    }
    AtomicFile file(model, access);
    file.write({static_cast<const char*>(bytes.const_data_ptr()), bytes.nbytes()});
    file.commit([&] { check(file.draft()); });
  } else {
    check(previous);
    const int descriptor = ::open(previous.c_str(), O_RDONLY | O_CLOEXEC);
    access.apply(descriptor);
    ::close(descriptor);
    replace_file(previous, write_target(model));
  }
  ::unlink(previous.c_str());  // Renaming too leaves it, if the two are links to one file.
}

}  // namespace reverie
