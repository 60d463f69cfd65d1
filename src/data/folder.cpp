#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/readers.hpp"

namespace reverie {
namespace {

constexpr int kMaxDepth = 64;

bool is_one_of(const std::string& text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, ascii_lower(text)) != choices.end();
}

/// Left by an operating system, an archiver or a file server.
bool is_clutter(const fs::path& path) {
  const std::string name = path.filename().string();
  return name.starts_with('.') || is_one_of(name, {"__macosx", "__pycache__", "@eadir",
                                                   "$recycle.bin", "system volume information"});
}

bool is_plainly_no_image(const fs::path& path) {
  return is_one_of(path.extension().string(), {".txt", ".md", ".markdown", ".db", ".ini", ".json",
                                               ".csv", ".xml", ".xmp", ".aae", ".yaml", ".html"}) ||
         is_one_of(path.filename().string(), {"license", "licence", "copying", "readme"});
}

struct Listing {
  std::vector<fs::path> folders;
  std::vector<fs::path> files;
};

Listing list(const fs::path& folder) {
  std::error_code error;
  Listing listing;
  const fs::directory_iterator entries(folder, error);
  if (error) fail("cannot read '{}': {}", folder.string(), error.message());
  for (const fs::directory_entry& entry : entries) {
    if (is_clutter(entry.path())) continue;
    // A link to an image is reported when it is read. Any other may be a whole class.
    if (entry.is_symlink(error) && !has_image_extension(entry.path()) &&
        !is_plainly_no_image(entry.path()))
      refuse_dangling_link(entry.path());
    (entry.is_directory(error) ? listing.folders : listing.files).push_back(entry.path());
  }
  const auto by_name = [](const fs::path& a, const fs::path& b) {
    return natural_less(a.native(), b.native());
  };
  std::ranges::sort(listing.folders, by_name);
  std::ranges::sort(listing.files, by_name);
  return listing;
}

/// Whether the folders are a set's train and test parts. One class may well be named "train".
bool are_splits(const std::vector<fs::path>& folders) {
  std::size_t named = 0;
  std::size_t nested = 0;
  for (const fs::path& folder : folders) {
    if (is_one_of(folder.filename().string(), {"train", "training", "test", "testing", "val",
                                               "valid", "validation", "dev", "eval"})) {
      ++named;
      nested += list(folder).folders.empty() ? 0 : 1;
    }
  }
  return (named >= 2 && (named == folders.size() || nested > 0)) ||
         (nested == 1 && folders.size() == 1);
}

struct Walk {
  std::vector<fs::path> paths;
  std::vector<std::string> labels;
  std::vector<fs::path> passed_over;
  std::set<fs::path> entered;

  void take(const std::vector<fs::path>& files, const std::string& label) {
    for (const fs::path& file : files) {
      if (has_image_extension(file)) {
        paths.push_back(file);
        labels.push_back(label);
      } else if (!is_plainly_no_image(file)) {
        passed_over.push_back(file);
      }
    }
  }

  void descend(const fs::path& folder, const std::string& label, int depth) {
    if (!entered.insert(fs::canonical(folder)).second) return;  // Symbolic links can loop.
    if (depth > kMaxDepth) fail("'{}' is over {} folders deep", folder.string(), kMaxDepth);
    const Listing listing = list(folder);
    take(listing.files, label);
    for (const fs::path& child : listing.folders) descend(child, label, depth + 1);
  }
};

}  // namespace

bool has_image_extension(const fs::path& path) {
  return is_one_of(path.extension().string(),
                   {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp",
                    ".gif", ".heic", ".heif", ".avif"});
}

ImageList read_folder(const fs::path& root, const Runtime& runtime) {
  const Listing top = list(root);
  std::vector<std::string> warnings;
  Walk walk;
  walk.take(top.files, "");
  const std::size_t loose = walk.paths.size();
  // No link may lead one class back to the root, above it, or into another class's folder.
  for (fs::path above = fs::canonical(root); walk.entered.insert(above).second;) {
    above = above.parent_path();
  }
  std::vector<fs::path> classes;
  for (const fs::path& folder : top.folders) {
    if (!walk.entered.contains(fs::canonical(folder))) classes.push_back(folder);
  }
  for (const fs::path& folder : classes) walk.entered.insert(fs::canonical(folder));
  for (const fs::path& folder : classes) {
    const std::size_t before = walk.paths.size();
    walk.entered.erase(fs::canonical(folder));
    walk.descend(folder, folder.filename().string(), 1);
    if (walk.paths.size() == before) {
      warnings.push_back(fmt::format("'{}' holds no images, so it is no class", folder.string()));
    }
  }

  const std::string expected = "expected one folder of images per class";
  if (walk.paths.empty()) fail("'{}' holds no images; {}", root.string(), expected);
  if (loose > 0 && loose < walk.paths.size()) {
    warnings.push_back(fmt::format("{} images, such as '{}', are in no class folder", loose,
                                   walk.paths[0].string()));
  }
  if (!walk.passed_over.empty()) {
    warnings.push_back(fmt::format("left out {} files without an image's extension, such as '{}'",
                                   walk.passed_over.size(), walk.passed_over[0].string()));
  }
  for (const std::string& warning : warnings) {
    if (runtime.on_warning) runtime.on_warning(warning);
  }

  ImageList images = ImageList::of(file_source(std::move(walk.paths)), walk.labels);
  if (images.class_names.empty()) {
    images.label_problem = fmt::format("'{}' has no class folders; {}", root.string(), expected);
  } else if (are_splits(classes)) {
    images.label_problem =
        fmt::format("'{}' holds the parts of a data set, not classes; give one part, such as '{}'",
                    root.string(), classes.back().string());
  }
  return images;
}

}  // namespace reverie
