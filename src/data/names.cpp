#include "data/names.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace reverie {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_upper(char letter) {
  return letter >= 'A' && letter <= 'Z';
}

/// Any byte of a letter outside ASCII counts.
bool is_lower(char letter) {
  return (letter >= 'a' && letter <= 'z') || static_cast<unsigned char>(letter) > 0x7f;
}

bool is_generic_word(std::string_view word) {
  return is_one_of(word, {"all",     "archive",    "classes",  "data",     "dataset",   "datasets",
                          "files",   "image",      "images",   "img",      "imgs",      "input",
                          "jpeg",    "jpegimages", "jpg",      "original", "originals", "photo",
                          "photos",  "pics",       "pictures", "png",      "raw",       "rgb",
                          "samples", "set",        "split",    "upload",   "uploads"});
}

std::string part_named(std::string_view word) {
  if (is_one_of(word, {"train", "training", "trainval"})) return "train";
  if (is_one_of(word,
                {"val", "valid", "validation", "validate", "dev", "eval", "evaluation", "holdout"}))
    return "val";
  if (is_one_of(word, {"test", "testing"})) return "test";
  if (is_one_of(word, {"pred", "predict", "prediction", "unlabeled", "unlabelled"}))
    return "unlabelled";
  return "";
}

/// Starts with a year, as in "2026", "2026-03-01" and "20260301".
bool is_date(std::string_view name) {
  return name.size() >= 4 && name.substr(0, 4).find_first_not_of(kDigits) == std::string::npos &&
         name.starts_with("20") && name[2] < '4';
}

}  // namespace

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  const auto lower = [](char letter) {
    return is_upper(letter) ? static_cast<char>(letter - 'A' + 'a') : letter;
  };
  return std::ranges::any_of(choices, [&](std::string_view choice) {
    return std::ranges::equal(text, choice, {}, lower);
  });
}

std::string_view file_name(std::string_view path) {
  return path.substr(folder_of(path).size());
}

std::string_view folder_of(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

std::string_view extension(std::string_view path) {
  const std::string_view name = file_name(path);
  const std::size_t dot = name.rfind('.');
  return dot == 0 || dot == std::string_view::npos ? "" : name.substr(dot);
}

std::string_view without_extension(std::string_view path) {
  return path.substr(0, path.size() - extension(path).size());
}

bool has_image_extension(std::string_view path) {
  return is_one_of(extension(path),
                   {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp",
                    ".gif", ".heic", ".heif", ".avif", ".ppm", ".pgm", ".pbm", ".pnm"});
}

bool has_list_extension(std::string_view path) {
  return is_one_of(extension(path), {".csv", ".tsv", ".json", ".jsonl"});
}

bool has_archive_extension(std::string_view path) {
  return is_one_of(extension(path), {".zip", ".tar", ".tgz", ".tbz2", ".txz"}) ||
         (is_one_of(extension(path), {".gz", ".bz2", ".xz", ".zst"}) &&
          is_one_of(extension(without_extension(path)), {".tar"}));
}

bool is_clutter(std::string_view name) {
  return name.starts_with('.') || is_one_of(name, {"__macosx", "__pycache__", "@eadir",
                                                   "$recycle.bin", "system volume information"});
}

bool is_plainly_no_image(std::string_view path) {
  return has_list_extension(path) ||
         is_one_of(extension(path), {".txt", ".md", ".markdown", ".db", ".ini", ".xml", ".xmp",
                                     ".aae", ".yaml", ".html"}) ||
         is_one_of(file_name(path), {"license", "licence", "copying", "readme"});
}

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  char last = ' ';
  for (const char letter : name) {
    if (is_lower(letter) || is_upper(letter)) {
      if (!is_upper(last) && (is_upper(letter) || !is_lower(last))) words.emplace_back();
      words.back() += letter;
    }
    last = letter;
  }
  for (std::string& word : words) word = ascii_lower(word);
  return words;
}

std::optional<SplitName> split_name(std::string_view name) {
  SplitName found;
  for (const std::string& word : words_of(name)) {
    // A generic word may be joined to it, as in "trainset".
    std::size_t length = word.size();
    while (length > 0 && (part_named(word.substr(0, length)).empty() ||
                          (length < word.size() && !is_generic_word(word.substr(length))))) {
      --length;
    }
    if (length > 0 && found.part.empty()) {
      found.word = word.substr(0, length);
      found.part = part_named(found.word);
    } else if (!is_generic_word(word)) {
      found.rest += word;
    }
  }
  return found.part.empty() ? std::nullopt : std::optional(found);
}

bool is_generic(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  return !words.empty() && std::ranges::all_of(words, is_generic_word);
}

bool is_grouping(std::string_view name) {
  const std::optional<SplitName> split = split_name(name);
  const std::vector<std::string> words = words_of(name);
  const bool is_numbered_batch =
      words.size() == 1 && name.find_first_of(kDigits) != std::string::npos &&
      is_one_of(words[0], {"batch", "cam", "camera", "day", "fold", "lot", "part", "run", "session",
                           "shift", "week"});
  return is_generic(name) || (split && split->rest.empty()) || is_date(name) || is_numbered_batch;
}

bool names_masks(std::string_view name) {
  return std::ranges::any_of(words_of(name), [](const std::string& word) {
    return is_one_of(
        word, {"annotation", "annotations", "groundtruth", "gt", "label", "labels", "mask", "masks",
               "seg", "segmentation", "segmentations", "trimaps", "truth"});
  });
}

std::string class_in_file_name(std::string_view path) {
  const std::string_view stem = without_extension(file_name(path));
  const std::string_view name = stem.substr(0, stem.find_last_not_of("0123456789 ._-()") + 1);
  const std::vector<std::string> words = words_of(name);
  const bool is_numbered = stem.find_first_of(kDigits) != std::string::npos;
  if (words.empty() || !is_numbered || name.find_first_of(kDigits) != std::string::npos ||
      name.size() < 2 || is_generic(name) ||
      is_one_of(words[0],
                {"capture", "cimg",  "dji",        "dsc",      "dscf",  "dscn",    "frame",
                 "gopr",    "image", "img",        "imgp",     "mg",    "mvimg",   "pano",
                 "pxl",     "scan",  "screenshot", "untitled", "whats", "whatsapp"})) {
    return "";
  }
  return std::string(name);
}

std::string_view without_zero_fraction(std::string_view name) {
  const std::size_t sign = name.starts_with('-') ? 1 : 0;
  const std::size_t dot = name.find_first_not_of(kDigits, sign);
  const bool is_whole = dot != sign && dot != std::string_view::npos && dot + 1 < name.size() &&
                        name[dot] == '.' &&
                        name.find_first_not_of('0', dot + 1) == std::string_view::npos;
  return is_whole ? name.substr(0, dot) : name;
}

}  // namespace reverie
