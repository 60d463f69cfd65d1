#include "data/file_tree.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/names.hpp"

namespace reverie {
namespace {

constexpr int kMaxDepth = 64;
constexpr int kMostSearchDepth = 4;

struct Walk {
  fs::path root;
  bool is_search;
  FileTree::Listing found = {};
  std::set<fs::path> entered = {};

  FileTree::Listing run() && {
    // No link may lead back to the root, or above it.
    for (fs::path above = fs::canonical(root); entered.insert(above).second;)
      above = above.parent_path();
    descend("", 0);
    return std::move(found);
  }

  void descend(const std::string& folder, int depth) {
    const fs::path path = folder.empty() ? root : root / folder.substr(0, folder.size() - 1);
    if (depth > kMaxDepth) fail("'{}' is over {} folders deep", path.string(), kMaxDepth);
    std::error_code error;
    const fs::directory_iterator entries(path, error);
    if (error && !is_search) fail("cannot read '{}': {}", path.string(), error.message());
    std::vector<std::string> files;
    std::vector<std::string> folders;
    for (const fs::directory_entry& entry : entries) {
      const std::string_view name = file_name(entry.path().native());
      if (is_clutter(name)) continue;
      // A link to an image is reported when it is read. Any other may be a whole class.
      if (!is_search && entry.is_symlink(error) && !has_image_extension(name) &&
          !is_plainly_no_image(name))
        refuse_dangling_link(entry.path());
      (entry.is_directory(error) ? folders : files).emplace_back(name);
    }
    std::ranges::sort(files, natural_less);
    std::ranges::sort(folders, natural_less);
    for (const std::string& name : files) found.files.push_back(folder + name);
    if (is_search && depth == kMostSearchDepth) return;

    // All are claimed before any is entered, so that no link leads one class into another's folder.
    // Two links at the top are two classes, wherever they lead.
    std::set<fs::path> claimed;
    std::erase_if(folders, [&](const std::string& name) {
      const fs::path real = fs::canonical(path / name, error);
      return entered.contains(real) || (!claimed.insert(real).second && depth > 0);
    });
    entered.merge(claimed);
    for (const std::string& name : folders) {
      found.folders.push_back(folder + name + '/');
      descend(folder + name + '/', depth + 1);
    }
  }
};

/// The order of a walk on disk, so that an archive teaches just what its unpacked folder does.
bool comes_before(std::string_view left, std::string_view right) {
  const std::size_t common = std::ranges::mismatch(left, right).in1 - left.begin();
  const std::size_t start = folder_of(left.substr(0, common)).size();
  const auto step = [&](std::string_view path) {
    const std::size_t end = path.find('/', start);
    return std::pair(end != std::string_view::npos, path.substr(start, end - start));
  };
  const auto [left_is_folder, left_name] = step(left);
  const auto [right_is_folder, right_name] = step(right);
  return left_is_folder == right_is_folder ? natural_less(left_name, right_name) : right_is_folder;
}

}  // namespace

FileTree FileTree::of_archive(const fs::path& archive, const std::string& inner,
                              const Runtime& runtime) {
  const std::string prefix = inner.empty() || inner.ends_with('/') ? inner : inner + '/';
  const auto is_inside = [&](std::string_view path) {
    return path.starts_with(prefix) &&
           std::ranges::none_of(split(path.substr(prefix.size()), '/'), is_clutter);
  };
  const ArchiveContents contents = read_archive(archive, [&](std::string_view path) {
    return is_inside(path) && (has_image_extension(path) || has_list_extension(path));
  });
  FileTree tree(inner.empty() ? archive : archive / inner);
  std::map<std::string, FileBytes> held;
  for (const auto& [path, bytes] : contents.files) {
    if (is_inside(path)) held.emplace(path.substr(prefix.size()), bytes);
  }
  if (held.empty() && !inner.empty()) fail("'{}' has no folder '{}'", archive.string(), inner);
  tree.held_ = std::move(held);
  const auto link = std::ranges::find_if(contents.links, is_inside);
  if (link != contents.links.end() && runtime.on_warning) {
    runtime.on_warning(fmt::format("left out {} symbolic links of '{}', such as '{}'",
                                   std::ranges::count_if(contents.links, is_inside),
                                   archive.string(), *link));
  }
  return tree;
}

FileTree::Listing FileTree::list() const {
  if (!held_) return Walk{root_, /*is_search=*/false}.run();
  Listing listing;
  for (const auto& [path, bytes] : *held_) listing.files.push_back(path);
  std::ranges::sort(listing.files, comes_before);
  return listing;
}

std::vector<std::string> FileTree::nearby_files() const {
  return held_ ? list().files : Walk{root_.empty() ? "." : root_, /*is_search=*/true}.run().files;
}

std::string FileTree::shown(std::string_view path) const {
  if (path.ends_with('/')) path.remove_suffix(1);
  if (!path.empty()) return root_ / path;
  return root_.empty() ? "." : root_;
}

FileBytes FileTree::held(const std::string& path) const {
  if (!held_) return nullptr;
  const auto found = held_->find(fs::path(path).lexically_normal());
  return found == held_->end() ? nullptr : found->second;
}

bool FileTree::has_file(const std::string& path) const {
  std::error_code ignored;
  return held_ ? held(path) != nullptr : fs::is_regular_file(root_ / path, ignored);
}

std::string FileTree::read(const std::string& path) const {
  if (!held_) return read_file(root_ / path);
  const FileBytes bytes = held(path);
  if (!bytes) fail("cannot read '{}': there is no such file", shown(path));
  return *bytes;
}

std::shared_ptr<const ImageSource> FileTree::images(const std::vector<std::string>& paths) const {
  std::vector<fs::path> names;
  std::vector<FileBytes> files;
  names.reserve(paths.size());
  for (const std::string& path : paths) {
    names.push_back(root_ / path);
    if (held_) files.push_back(held(path));
  }
  return memory_source(std::move(names), std::move(files));
}

}  // namespace reverie
