#include "data/list_classes.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/names.hpp"

namespace reverie {
namespace {

using Columns = std::vector<std::size_t>;

bool is_set(const std::string& text) {
  return parse_number<double>(text) == 1 || is_one_of(text, {"true"});
}

/// The classes that a cell would hold if it held several.
std::vector<std::string> pieces_of(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return std::string_view(",;|").contains(letter); }, ' ');
  std::vector<std::string> pieces;
  for (const std::string_view piece : split(text, ' ')) {
    if (!piece.empty()) pieces.emplace_back(piece);
  }
  return pieces;
}

/// A label that seems to be several, or "": a written list, or other labels side by side, or one of
/// many mixtures of a few words.
std::string joint_label(const std::vector<std::string>& labels) {
  std::set<std::string> names(labels.begin(), labels.end());
  names.erase("");
  std::set<std::string> words;
  std::set<std::size_t> lengths;
  std::string longest;
  for (const std::string& name : names) {
    const std::vector<std::string> pieces = pieces_of(name);
    const bool is_list = name.find_first_of("[{") == 0 && name.find(',') != std::string::npos;
    const auto is_label = [&](const std::string& piece) { return names.contains(piece); };
    if (is_list || (pieces.size() > 1 && std::ranges::all_of(pieces, is_label))) return name;
    words.insert(pieces.begin(), pieces.end());
    lengths.insert(pieces.size());
    if (pieces.size() == *lengths.rbegin()) longest = name;
  }
  return lengths.size() > 1 && 3 * words.size() <= 2 * names.size() ? longest : "";
}

class ClassReader {
 public:
  ClassReader(const ListTable& table, std::size_t paths) : table_(table), paths_(paths) {}

  Labelling read(const std::string& chosen) && {
    if (chosen.empty()) {
      read_evident();
    } else {
      read_column(table_.column_named(chosen), /*is_chosen=*/true);
    }
    result_.labels.resize(table_.rows.size());
    const auto missing = std::ranges::find(result_.labels, "");
    if (missing != result_.labels.end() && result_.problem.empty()) {
      result_.problem = fmt::format("{}: the image has no class",
                                    table_.place(table_.rows[missing - result_.labels.begin()]));
    }
    return std::move(result_);
  }

 private:
  template <class Test>
  bool all_cells(std::size_t column, const Test& test) const {
    return std::ranges::all_of(table_.rows,
                               [&](const CsvRow& row) { return test(cell(row, column)); });
  }

  /// As --label-column takes it.
  std::string name_of(std::size_t column) const {
    const std::string header = table_.header(column);
    return header.empty() || parse_number<int>(header) ? std::to_string(column + 1)
                                                       : fmt::format("'{}'", header);
  }

  /// pandas' index, or the like.
  bool counts_rows(std::size_t column, bool has_rival) const {
    if (!all_cells(column,
                   [](const std::string& text) { return parse_number<int64_t>(text).has_value(); }))
      return false;
    const std::string header = plain_header(table_.header(column));
    if (header.starts_with("unnamed:") || is_one_of(header, {"index", "idx", "#", "row"}) ||
        (header.empty() && column == 0 && !table_.header(paths_).empty())) {
      return true;
    }
    std::set<std::string> seen;
    const bool differ =
        all_cells(column, [&](const std::string& text) { return seen.insert(text).second; });
    return differ && (is_one_of(header, {"id", "no", "nr"}) ||
                      (header.empty() && has_rival && table_.rows.size() > 3));
  }

  bool holds_splits(std::size_t column) const {
    std::set<std::string> names;
    const bool are_splits = all_cells(column, [&](const std::string& text) {
      const std::optional<SplitName> split = split_name(text);
      names.insert(text);
      return split && split->rest.empty();
    });
    return are_splits &&
           (names.size() > 1 || is_one_of(table_.header(column), {"split", "set", "subset"}));
  }

  /// The columns that could be classes.
  Columns candidates() {
    Columns columns;
    for (std::size_t column = 0, all = table_.columns(); column < all; ++column) {
      if (column == paths_ ||
          all_cells(column, [](const std::string& text) { return text.empty(); }))
        continue;
      if (!holds_splits(column)) {
        columns.push_back(column);
      } else if (!all_cells(column, [&](const std::string& text) {
                   return text == cell(table_.rows[0], column);
                 })) {
        result_.notes.push_back(fmt::format(
            "all rows are used, though column {} puts them in several splits", name_of(column)));
      }
    }
    const bool has_rival = columns.size() > 1;
    std::erase_if(columns, [&](std::size_t column) { return counts_rows(column, has_rival); });
    return columns;
  }

  void read_evident() {
    const Columns columns = candidates();
    for (const char* name : {"label", "labels", "class", "category"}) {
      const std::optional<std::size_t> column = table_.column_headed(name);
      if (column && column != paths_) return read_column(*column);
    }
    if (columns.size() == 1) return read_column(columns[0]);
    if (columns.empty()) {
      result_.problem = "it has no column of classes; for images of one class, add --label NAME";
      return;
    }
    Columns likely = columns;
    std::erase_if(likely, [&](std::size_t column) {
      return !is_one_of(
          plain_header(table_.header(column)),
          {"breed", "categoryid", "choice", "classes", "classid", "classname", "diagnosis", "dx",
           "groundtruth", "labelname", "species", "tag", "tags", "target"});
    });
    if (likely.size() == 1) {
      result_.notes.push_back(
          fmt::format("the classes are taken from column {}; --label-column chooses another",
                      name_of(likely[0])));
      return read_column(likely[0]);
    }
    if (!read_one_hot(columns)) refuse_choice(likely.empty() ? columns : likely);
  }

  void refuse_choice(const Columns& columns) {
    const auto filled = std::ranges::find_if(
        table_.rows, [&](const CsvRow& row) { return !cell(row, columns[1]).empty(); });
    result_.problem = fmt::format(
        "{0}: columns {1} and {2} could both be the class; add --label-column {1} or "
        "--label-column {2}{3}",
        table_.place(*filled), name_of(columns[0]), name_of(columns[1]),
        columns.size() > 2 ? ", or name another" : "");
  }

  /// A column for each class, with a 1 in just one. Returns whether the table is like that.
  bool read_one_hot(const Columns& all) {
    Columns columns = all;
    std::erase_if(columns, [&](std::size_t column) {
      return table_.header(column).empty() || !all_cells(column, [](const std::string& text) {
               return is_set(text) || parse_number<double>(text) == 0 ||
                      is_one_of(text, {"false", ""});
             });
    });
    std::set<std::string> headers;
    for (const std::size_t column : columns) headers.insert(table_.header(column));
    if (columns.size() < 2 || headers.size() < columns.size()) return false;
    Labelling hot;
    for (const CsvRow& row : table_.rows) {
      std::vector<std::string> names;
      for (const std::size_t column : columns) {
        if (is_set(cell(row, column))) names.push_back(table_.header(column));
      }
      if (names.size() != 1 && columns != all) return false;
      if (names.size() > 1 && hot.problem.empty()) {
        hot.problem = fmt::format(
            "{}: the image is both '{}' and '{}', and Reverie learns one class for each",
            table_.place(row), names[0], names[1]);
      }
      hot.labels.push_back(names.empty() ? "" : names[0]);
    }
    result_.labels = std::move(hot.labels);
    result_.problem = hot.problem;
    return true;
  }

  void read_column(std::size_t column, bool is_chosen = false) {
    // One gap makes pandas write all of a column's whole numbers as floats.
    const bool are_whole = all_cells(column, [](const std::string& text) {
      return text.empty() || parse_number<int64_t>(without_zero_fraction(text));
    });
    for (const CsvRow& row : table_.rows)
      result_.labels.emplace_back(are_whole ? without_zero_fraction(cell(row, column))
                                            : cell(row, column));
    const std::string joint = is_chosen ? "" : joint_label(result_.labels);
    if (joint.empty()) return;
    result_.problem = fmt::format(
        "{}: labels such as '{}' look like several classes each, and Reverie learns one for each "
        "image; keep one, or add --label-column {} to learn each mixture as a class",
        table_.place(
            table_.rows[std::ranges::find(result_.labels, joint) - result_.labels.begin()]),
        joint, name_of(column));
  }

  const ListTable& table_;
  std::size_t paths_;
  Labelling result_;
};

}  // namespace

Labelling classes_in(const ListTable& table, std::size_t path_column, const std::string& chosen) {
  return ClassReader(table, path_column).read(chosen);
}

}  // namespace reverie
