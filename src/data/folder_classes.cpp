#include "data/folder_classes.hpp"

#include <algorithm>
#include <regex>
#include <set>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/names.hpp"

namespace reverie {
namespace {

// A wrapper may hold a preview or two beside its classes.
constexpr double kMostStrayShare = 0.1;

/// A folder, as far as it leads to images.
struct Folder {
  std::string name;
  std::string path;  ///< With a '/' at its end, or "" for the root.
  std::size_t own_images = 0;
  std::size_t images = 0;
  std::vector<Folder> children = {};

  /// The images of a folder must come one after another.
  void add(std::string_view image) {
    ++images;
    const std::size_t end = image.find('/', path.size());
    if (end == std::string_view::npos || std::ranges::count(path, '/') > 64) {
      ++own_images;
      return;
    }
    if (children.empty() || !image.starts_with(children.back().path)) {
      children.push_back({std::string(image.substr(path.size(), end - path.size())),
                          std::string(image.substr(0, end + 1))});
    }
    children.back().add(image);
  }

  bool has_only_folders() const {
    return static_cast<double>(own_images) <= kMostStrayShare * static_cast<double>(images);
  }

  /// Whether the names of the folders in it, at any depth, could be classes.
  bool may_hold_classes() const {
    return has_only_folders() && std::ranges::any_of(children, [](const Folder& child) {
             return !is_grouping(child.name) || child.may_hold_classes();
           });
  }
};

/// The folders that are a set's train and test parts, or none. A class may well be named "train".
std::vector<const Folder*> splits_among(const std::vector<Folder>& folders) {
  std::vector<const Folder*> named;
  std::map<std::string, std::set<std::string>> words_by_rest;
  std::set<std::string> parts;
  std::size_t nested = 0;
  for (const Folder& folder : folders) {
    const std::optional<SplitName> split = split_name(folder.name);
    if (!split) continue;
    named.push_back(&folder);
    words_by_rest[split->rest].insert(split->word);
    parts.insert(split->part);
    nested += folder.children.empty() ? 0 : 1;
  }
  const bool named_alike =
      std::ranges::any_of(words_by_rest, [](const auto& each) { return each.second.size() > 1; });
  const bool are_most = 2 * named.size() > folders.size();
  const bool are_splits =
      named_alike ? nested > 0 || are_most : parts.size() > 1 && nested > 1 && are_most;
  return are_splits ? named : std::vector<const Folder*>();
}

/// The name of a folder that most of `folders` have inside, beside others that they share; or "".
std::string shared_inner_class(const std::vector<Folder>& folders) {
  std::map<std::string, std::size_t> counts;
  for (const Folder& folder : folders) {
    for (const Folder& inner : folder.children)
      counts[inner.name] += is_grouping(inner.name) ? 0 : 1;
  }
  std::erase_if(counts, [&](const auto& each) {
    return each.second < 2 || 2 * each.second <= folders.size();
  });
  return counts.size() > 1 ? counts.begin()->first : "";
}

class Layout {
 public:
  explicit Layout(const FolderClues& clues)
      : clues_(clues), result_{std::vector<std::string>(clues.images.size())} {}

  Labelling read() && {
    Folder root{fs::weakly_canonical(clues_.tree.root()).filename(), ""};
    for (const std::string& image : clues_.images) root.add(image);
    read(root);
    return std::move(result_);
  }

 private:
  std::string shown(const Folder& folder) const { return clues_.tree.shown(folder.path); }

  /// Where a list lies beside the images or above them.
  std::string list_hint(const Folder& folder) const {
    std::vector<std::string> near;
    for (const std::string& list : clues_.lists) {
      if (folder.path.starts_with(folder_of(list))) near.push_back(list);
    }
    const auto rank = [&](const std::string& list) {
      const std::string_view name = without_extension(file_name(list));
      const std::optional<SplitName> split = split_name(name);
      return std::tuple(is_one_of(extension(list), {".csv", ".tsv"}), !name.contains("submission"),
                        split && split->part == clues_.part);
    };
    if (near.empty()) return "";
    return fmt::format("if '{}' lists the classes, give that file",
                       clues_.tree.shown(std::ranges::max(near, {}, rank)));
  }

  void read(const Folder& folder) {
    if (folder.children.empty()) return read_flat(folder);
    if (const auto splits = splits_among(folder.children); !splits.empty()) {
      label_by_children(folder);
      return refuse_splits(folder, splits);
    }
    if (folder.children.size() == 1) return read_lone(folder, folder.children[0]);
    label_by_children(folder);
    doubt_groups(folder);
  }

  /// One folder alone is a class, or else is wrapped around the classes.
  void read_lone(const Folder& parent, const Folder& only) {
    const bool has_plain_name =
        is_grouping(only.name) && (is_generic(only.name) || split_name(only.name));
    if (only.may_hold_classes() || (has_plain_name && !only.children.empty())) {
      const bool packs_archive = clues_.tree.is_archive() && parent.path.empty();
      if (has_plain_name || is_grouping(only.name) || packs_archive || only.name == parent.name) {
        read(only);
        if (result_.notes.empty())
          result_.notes.push_back(
              fmt::format("the classes are taken from inside '{}'", shown(only)));
        return;
      }
      result_.problem = fmt::format(
          "'{0}' holds only the folder '{1}', with more inside. If those, such as '{2}', are the "
          "classes, give '{3}'; if all the images are of one class, add --label '{1}'",
          shown(parent), only.name, only.children[0].name, shown(only));
    } else if (has_plain_name) {
      read_flat(only);
      // There are photos of trains.
      const bool is_class = only.name == "train" && list_hint(only).empty();
      if (result_.problem.empty() || !is_class) return;
      result_ = {result_.labels, "", {"'train' is taken as the class of the images in it"}};
    }
    label_by_children(parent);
  }

  void read_flat(const Folder& folder) {
    std::set<std::string> names;
    for (std::size_t i = 0; i < clues_.images.size(); ++i) {
      if (!clues_.images[i].starts_with(folder.path)) continue;
      result_.labels[i] = class_in_file_name(clues_.images[i]);
      names.insert(result_.labels[i]);
    }
    const std::string list = list_hint(folder);
    if (list.empty() && names.size() > 1 && 2 * names.size() <= folder.images &&
        !names.contains("")) {
      result_.notes.push_back(
          fmt::format("the classes are taken from the file names in '{}', as '{}' from '{}'",
                      shown(folder), result_.labels.back(), file_name(clues_.images.back())));
      return;
    }
    std::ranges::fill(result_.labels, "");
    result_.problem = fmt::format(
        "'{}' has no class folders; {}for images of one class, add --label NAME; for classes in "
        "the file names, add --class-pattern with a regular expression, such as '([^/_]+)_[^/]*$'",
        shown(folder), list.empty() ? "" : list + "; ");
  }

  void label_by_children(const Folder& folder) {
    for (std::size_t i = 0; i < clues_.images.size(); ++i) {
      const std::string& image = clues_.images[i];
      const std::size_t end = image.find('/', folder.path.size());
      if (image.starts_with(folder.path) && end != std::string::npos)
        result_.labels[i] = image.substr(folder.path.size(), end - folder.path.size());
    }
  }

  void refuse_splits(const Folder& folder, const std::vector<const Folder*>& splits) {
    const auto rank = [&](const Folder* split) {
      const std::string part = split_name(split->name).value_or(SplitName()).part;
      return std::tuple(!split->children.empty() && part != "unlabelled", part == clues_.part,
                        part == "val");
    };
    const Folder& best = *std::ranges::max(splits, {}, rank);
    const std::string list = best.may_hold_classes() ? "" : list_hint(best);
    result_.problem =
        fmt::format("'{}' holds the parts of a data set, not classes; {}", shown(folder),
                    list.empty() ? fmt::format("give one part, such as '{}'", shown(best)) : list);
  }

  /// Top folders may be sites, days or styles that each hold the classes.
  void doubt_groups(const Folder& folder) {
    const auto& tops = folder.children;
    const auto pattern = [&](int depth) {
      std::string above;
      for (auto k = std::ranges::count(folder.path, '/') + depth; k > 0; --k) above += "[^/]+/";
      return fmt::format("--class-pattern '^{}([^/]+)/'", above);
    };
    const auto is_group = [](const Folder& top) {
      return is_grouping(top.name) && top.may_hold_classes();
    };
    const std::string inner = shared_inner_class(tops);
    if (std::ranges::all_of(tops, is_group)) {
      result_.problem = fmt::format(
          "the folders of '{}', such as '{}', seem to be batches. For the classes inside them, "
          "such "
          "as '{}', add {}; if they are the classes, add {}",
          shown(folder), tops[0].name, tops[0].children[0].name, pattern(1), pattern(0));
    } else if (std::ranges::all_of(tops, is_generic, &Folder::name) && !list_hint(folder).empty()) {
      result_.problem =
          fmt::format("the folders of '{}' do not seem to be classes; {}; if they are, add {}",
                      shown(folder), list_hint(folder), pattern(0));
    } else if (!inner.empty()) {
      result_.notes.push_back(
          fmt::format("the classes are the top folders, such as '{}'; for those inside them, such "
                      "as '{}', add {}",
                      tops[0].name, inner, pattern(1)));
    }
  }

  const FolderClues& clues_;
  Labelling result_;
};

}  // namespace

Labelling classes_by_layout(const FolderClues& clues) {
  return Layout(clues).read();
}

Labelling classes_by_pattern(const FolderClues& clues, const std::string& pattern) {
  Labelling result;
  try {
    const std::regex expression(pattern);
    if (expression.mark_count() == 0)
      fail<UsageError>("the class pattern '{}' needs a group, in round brackets", pattern);
    for (const std::string& image : clues.images) {
      std::smatch match;
      result.labels.push_back(std::regex_search(image, match, expression) ? match.str(1) : "");
      if (result.labels.back().empty() && result.problem.empty())
        result.problem = fmt::format("the pattern '{}' finds no class in '{}'", pattern, image);
    }
  } catch (const std::regex_error& error) {
    fail<UsageError>("the class pattern '{}' is not a regular expression: {}", pattern,
                     error.what());
  }
  return result;
}

}  // namespace reverie
