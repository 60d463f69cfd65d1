#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What the names of files and folders say, by the conventions of public data sets. Paths here are
// text with '/' between their parts, as fs::path is too slow for large trees.

namespace reverie {

/// In any letter case. The `choices` are in lower case.
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices);

std::string_view file_name(std::string_view path);

/// With its '/', or "".
std::string_view folder_of(std::string_view path);

/// With its dot, or "".
std::string_view extension(std::string_view path);

std::string_view without_extension(std::string_view path);

bool has_image_extension(std::string_view path);
bool has_list_extension(std::string_view path);
bool has_archive_extension(std::string_view path);

/// Left by an operating system, an archiver or a file server.
bool is_clutter(std::string_view name);

bool is_plainly_no_image(std::string_view path);

/// The runs of letters, in lower case: "seg_train2" and "SegTrain" give "seg" and "train".
std::vector<std::string> words_of(std::string_view name);

/// A name such as "seg_train" or "TestSet".
struct SplitName {
  std::string part;  ///< "train", "val", "test" or "unlabelled".
  std::string word;  ///< As it was spelled, such as "training".
  std::string rest;  ///< The other words, but for generic ones.
};
std::optional<SplitName> split_name(std::string_view name);

/// Such as "images" or "data", which says nothing of what is shown.
bool is_generic(std::string_view name);

/// Generic, a split, a date or a batch: a folder that groups images by something other than class.
bool is_grouping(std::string_view name);

/// Such as "masks" or "ground_truth".
bool names_masks(std::string_view name);

/// "cat" for "cat.12.jpg" or "cat (3).png". Empty for what cameras and tools call their files.
std::string class_in_file_name(std::string_view path);

/// "1" for "1.0", as tools write whole numbers that they hold as floats. Any other name as it is.
std::string_view without_zero_fraction(std::string_view name);

}  // namespace reverie
