#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "data/folder_classes.hpp"
#include "data/list_classes.hpp"
#include "data/list_files.hpp"
#include "data/names.hpp"
#include "data/readers.hpp"

namespace reverie {
namespace {

constexpr std::size_t kMostTitleRows = 20;
constexpr std::size_t kSampledRows = 200;
constexpr std::size_t kMostNamedClashes = 3;

/// The table's first rows, as if each could be a header.
ListTable as_headers(const ListTable& table) {
  const std::span rows = std::span(table.rows).first(std::min(kMostTitleRows, table.rows.size()));
  return {{rows.begin(), rows.end()}, {rows.rbegin(), rows.rend()}};
}

/// The first column with file names, or else the one whose ids are the names of images.
std::size_t path_column(const ListTable& table, ImageFinder& finder) {
  for (const CsvRow& row : table.rows) {
    const auto found = std::ranges::find_if(row.cells, has_image_extension);
    if (found != row.cells.end()) return found - row.cells.begin();
  }
  const std::span rows = std::span(table.rows).first(std::min(kSampledRows, table.rows.size()));
  std::vector<std::tuple<bool, std::size_t, std::size_t>> ranks;
  for (std::size_t column = 0, all = table.columns(); column < all; ++column) {
    std::set<std::string> known;
    bool is_headed = false;
    for (const CsvRow& row : rows) {
      if (finder.knows(cell(row, column))) known.insert(cell(row, column));
      is_headed |= known.empty() && heads_paths(cell(row, column));
    }
    if (!known.empty())
      ranks.emplace_back(is_headed && 2 * known.size() >= rows.size(), known.size(), column);
  }
  if (ranks.empty()) {
    fail(
        "no row has an image's path, or the name of an image nearby; expected rows such as "
        "cats/1.jpg,cat, or the images' folder with --images");
  }
  std::ranges::sort(ranks, std::greater());
  const auto [is_headed, count, column] = ranks[0];
  if (ranks.size() > 1 && std::get<0>(ranks[1]) == is_headed && std::get<1>(ranks[1]) == count) {
    fail(
        "columns {0} and {1} could both name the images; add --path-column {0} or --path-column "
        "{1}",
        std::get<2>(ranks[1]) + 1, column + 1);
  }
  return column;
}

void note_clashes(const ListTable& table, const std::vector<std::string>& paths,
                  Labelling& classes) {
  std::unordered_map<std::string_view, std::size_t> firsts;
  std::vector<std::string> clashes;
  std::size_t count = 0;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const std::size_t first = firsts.try_emplace(paths[i], i).first->second;
    if (classes.labels[first] == classes.labels[i] || ++count > kMostNamedClashes) continue;
    clashes.push_back(fmt::format("'{}' is '{}' in {} and '{}' in {}", paths[i],
                                  classes.labels[first], table.place(table.rows[first]),
                                  classes.labels[i], table.place(table.rows[i])));
  }
  if (count > 0)
    classes.notes.push_back(
        fmt::format("{} rows give an image a second class: {}", count, fmt::join(clashes, "; ")));
}

ImageList read_table(ListTable table, const FileTree& tree, ImageFinder finder,
                     const DataOptions& options) {
  const std::size_t column = options.path_column.empty()
                                 ? path_column(table, finder)
                                 : as_headers(table).column_named(options.path_column);
  const auto has_extension = [&](const CsvRow& row) {
    return has_image_extension(cell(row, column));
  };
  const bool are_ids = std::ranges::none_of(table.rows, has_extension);
  const auto first = std::ranges::find_if(table.rows, [&](const CsvRow& row) {
    const std::string& text = cell(row, column);
    return has_extension(row) ||
           (!heads_paths(text) && (are_ids ? finder.knows(text) : finder.is_there(text)));
  });
  if (first == table.rows.end())
    fail("column {} names no image that is there; give the images' folder with --images",
         column + 1);
  table.start_at(first - table.rows.begin(), column);

  std::vector<std::string> written;
  for (const CsvRow& row : table.rows) {
    if (row.unclosed_quote) fail("{}: a quotation mark is never closed", table.place(row));
    const std::string& text = written.emplace_back(cell(row, column));
    if (text.empty() || !(are_ids || has_extension(row) || finder.knows(text)))
      fail("{}: expected an image's path in column {}, not '{}'", table.place(row), column + 1,
           text);
  }
  Labelling classes = options.class_pattern.empty()
                          ? classes_in(table, column, options.label_column)
                          : classes_by_pattern({tree, written, {}, ""}, options.class_pattern);
  const std::vector<std::string> paths = finder.locate(written, classes.notes);
  note_clashes(table, paths, classes);
  return ImageList::labelled(tree.images(paths), std::move(classes));
}

}  // namespace

ImageList read_list(const FileTree& tree, const std::string& file, const DataOptions& options) {
  const std::string bytes = tree.read(file);
  const std::string place = fmt::format("'{}'", tree.shown(file));
  // The images' folder may be one of the list's own archive.
  const std::string& chosen = options.image_folder;
  const bool is_inside =
      tree.is_archive() && (chosen + '/').starts_with(tree.root().string() + '/');
  const bool is_elsewhere = !chosen.empty() && !is_inside;
  if (is_elsewhere && !fs::is_directory(chosen) && !has_archive_extension(chosen))
    fail<UsageError>("the images' folder '{}' is not there", chosen);
  const FileTree other = is_elsewhere && !fs::is_directory(chosen)
                             ? FileTree::of_archive(chosen, "", {})
                             : FileTree(chosen);
  const FileTree& images = is_elsewhere ? other : tree;
  std::string folder(is_elsewhere ? "" : folder_of(file));
  if (is_inside)
    folder = (fs::path(chosen.substr(tree.root().native().size())) / "").relative_path();

  ImageList list;
  at_place(place, [&] {
    const std::string text = decode_text_file(bytes);
    const bool is_json = is_one_of(extension(file), {".json", ".jsonl"});
    list = read_table(is_json ? ListTable::of_json(text) : ListTable::of_csv(text), images,
                      {images, folder, std::string(without_extension(file_name(file)))}, options);
  });
  if (!list.label_problem.empty()) list.label_problem.insert(0, place + ": ");
  for (std::string& note : list.label_notes) note.insert(0, place + ": ");
  return list;
}

}  // namespace reverie
