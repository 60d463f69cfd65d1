#include "data/list_files.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/names.hpp"

namespace reverie {
namespace {

constexpr std::size_t kUploadHashDigits = 8;

/// The ways in which tools mean a path: Label Studio writes URLs, and puts a hash before the name
/// of an upload.
std::vector<std::string> readings_of(std::string written) {
  std::ranges::replace(written, '\\', '/');
  std::vector<std::string> readings = {written};
  if (const std::size_t query = written.find("?d="); query != std::string::npos)
    written.erase(0, query + 3);
  written = percent_decoded(written);
  readings.push_back(written);
  const std::string_view name = file_name(written);
  if (name.find_first_not_of("0123456789abcdef") == kUploadHashDigits &&
      name[kUploadHashDigits] == '-')
    readings.emplace_back(name.substr(kUploadHashDigits + 1));
  readings.emplace_back(without_zero_fraction(written));
  return readings;
}

/// The folder of `file` without those at its end that `written` also has.
std::string_view base_of(std::string_view file, std::string_view written) {
  std::string_view base = folder_of(file);
  std::string_view rest = folder_of(written);
  const auto last = [](std::string_view folder) {
    return file_name(folder.substr(0, folder.size() - 1));
  };
  while (!base.empty() && !rest.empty() && last(base) == last(rest)) {
    const std::size_t length = last(base).size() + 1;
    base.remove_suffix(length);
    rest.remove_suffix(length);
  }
  return base;
}

}  // namespace

std::optional<std::string> ImageFinder::as_written(const std::string& written) const {
  std::string path = fs::path(folder_) / written;
  if (tree_.has_file(path)) return path;
  // The list may come from Windows, or have its accents decomposed.
  std::string other = written;
  std::ranges::replace(other, '\\', '/');
  for (const std::string& spelling : {other, composed(other)}) {
    path = fs::path(folder_) / spelling;
    if (spelling != written && tree_.has_file(path)) return path;
  }
  return std::nullopt;
}

std::vector<ImageFinder::Match> ImageFinder::matches(const std::string& written) {
  if (!std::exchange(has_searched_, true)) {
    files_ = tree_.nearby_files();
    for (const std::string& file : files_) {
      if (!has_image_extension(file) || !file.starts_with(folder_)) continue;
      by_name_[ascii_lower(std::string(file_name(file)))].push_back(file);
      by_name_[ascii_lower(std::string(without_extension(file_name(file))))].push_back(file);
    }
  }
  for (const std::string& reading : readings_of(written)) {
    const auto named = by_name_.find(ascii_lower(std::string(file_name(reading))));
    if (named == by_name_.end()) continue;
    std::vector<Match> found;
    for (const std::string_view file : named->second)
      found.push_back({file, base_of(file, reading)});
    const auto fit = [&](const Match& match) {
      return std::pair(folder_of(match.file).size() - match.base.size(),
                       file_name(match.file).starts_with(file_name(reading)));
    };
    const auto best = fit(std::ranges::max(found, {}, fit));
    std::erase_if(found, [&](const Match& match) { return fit(match) < best; });
    return found;
  }
  return {};
}

bool ImageFinder::knows(const std::string& written) {
  return !written.empty() && (as_written(written) || !matches(written).empty());
}

std::string_view ImageFinder::best_base(const std::vector<std::vector<Match>>& rows) const {
  std::map<std::string_view, std::size_t> votes;
  for (const std::vector<Match>& row : rows) {
    std::set<std::string_view> bases;
    for (const Match& match : row) bases.insert(match.base);
    for (const std::string_view base : bases) ++votes[base];
  }
  const std::string part = split_name(list_name_).value_or(SplitName()).part;
  const auto rank = [&](const auto& vote) {
    const std::string_view inner = vote.first.substr(std::min(folder_.size(), vote.first.size()));
    const bool is_namesake = !part.empty() && split_name(inner).value_or(SplitName()).part == part;
    return std::tuple(!names_masks(inner), is_namesake, vote.second);
  };
  const auto best = std::ranges::max_element(votes, {}, rank);
  for (const auto& other : votes) {
    if (other.first == best->first || rank(other) != rank(*best)) continue;
    fail("its images could be those of two folders; add --images '{}' or --images '{}'",
         tree_.shown(best->first), tree_.shown(other.first));
  }
  return best->first;
}

std::vector<std::string> ImageFinder::locate(const std::vector<std::string>& written,
                                             std::vector<std::string>& notes) {
  std::vector<std::string> paths;
  bool any_is_there = false;
  for (const std::string& each : written) {
    const std::optional<std::string> found = as_written(each);
    any_is_there |= found.has_value();
    paths.push_back(found.value_or(fs::path(folder_) / each));
  }
  // Among paths that lead somewhere, a missing file must not be replaced by one of the same name.
  if (any_is_there && std::ranges::all_of(written, has_image_extension)) return paths;

  std::vector<std::vector<Match>> rows(written.size());
  bool has_rivals = false;
  for (std::size_t i = 0; i < written.size(); ++i) {
    if (tree_.has_file(paths[i])) continue;
    rows[i] = matches(written[i]);
    if (any_is_there)
      std::erase_if(rows[i], [&](const Match& match) { return match.base != folder_; });
    has_rivals |= rows[i].size() > 1;
  }
  const std::string_view only_base = has_rivals ? best_base(rows) : "";
  std::map<std::string_view, std::size_t> rows_by_file;
  std::set<std::string> folders;
  for (std::size_t i = 0; i < written.size(); ++i) {
    if (has_rivals)
      std::erase_if(rows[i], [&](const Match& match) { return match.base != only_base; });
    if (rows[i].empty()) continue;
    // A PNG beside a JPEG of the same name is its mask or its copy.
    const auto is_jpeg = [](const Match& match) {
      return is_one_of(extension(match.file), {".jpg", ".jpeg"});
    };
    if (rows[i].size() > 1 && std::ranges::count_if(rows[i], is_jpeg) != 1)
      fail("'{}' could be '{}' or '{}'; write the extensions", written[i], rows[i][0].file,
           rows[i][1].file);
    const Match match = std::ranges::max(rows[i], {}, is_jpeg);
    const std::string& other = written[rows_by_file.try_emplace(match.file, i).first->second];
    if (other != written[i] && folder_of(other) != folder_of(written[i])) {
      fail("only '{}' is there for both '{}' and '{}'; give the images' folder with --images",
           tree_.shown(match.file), other, written[i]);
    }
    paths[i] = match.file;
    if (match.base != folder_) folders.insert(tree_.shown(match.base));
  }
  if (!folders.empty()) {
    notes.push_back(fmt::format(
        "the listed images are taken from '{}'{}", *folders.begin(),
        folders.size() > 1 ? fmt::format(" and {} more folders", folders.size() - 1) : ""));
  }
  return paths;
}

}  // namespace reverie
