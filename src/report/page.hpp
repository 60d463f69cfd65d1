#pragma once

#include "report/svg.hpp"
#include "store/files.hpp"

namespace reverie::report {

/// One HTML file that needs no other, and runs no script. All text given to it is escaped.
class Page {
 public:
  explicit Page(std::string title) : title_(std::move(title)) {}

  void heading(const std::string& text);
  void paragraph(const std::string& text);

  /// The first row is the header.
  void table(const std::vector<std::vector<std::string>>& rows);

  void figure(const std::string& title, const std::string& note, const Svg& svg);

  /// What `fill` adds goes into a part that can be folded away.
  void fold(const std::string& title, bool open, const std::function<void()>& fill);

  /// Also writes each figure into the folder NAME-figures beside it.
  void write(const fs::path& path, const Access& source = {}) const;

 private:
  std::string title_;
  std::string body_;
  std::string heading_;
  std::string fold_;
  std::map<std::string, std::string> figures_;
};

std::string percent(double share);

}  // namespace reverie::report
