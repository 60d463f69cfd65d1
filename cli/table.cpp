#include "table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/csv.hpp"
#include "core/text.hpp"

namespace reverie::cli {
namespace {

constexpr std::size_t kRowsPerFlush = 1024;

std::string shown(const Json& cell) {
  if (cell.is_string()) return printable(cell.get<std::string>());
  if (cell.is_boolean()) return cell.get<bool>() ? "yes" : "";
  if (cell.is_number_float()) return fmt::format("{:.4f}", cell.get<double>());
  return cell.is_null() ? "" : cell.dump();
}

std::size_t characters(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0U) != 0x80; });
}

}  // namespace

void print_text(const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
}

void print_json(const Json& value) {
  print_text(text_of(value) + '\n');
}

void print_records(Format format, const Json& records) {
  if (format == Format::json) return print_json(records);
  std::vector<Json> header;
  for (const auto& entry : records.at(0).items()) header.emplace_back(entry.key());
  Table table(format, header);
  for (const Json& record : records) {
    std::vector<Json> row;
    for (const Json& cell : record) row.push_back(cell);
    table.add(std::move(row));
  }
  table.flush();
}

Table::Table(Format format, std::vector<Json> header) : format_(format), widths_(header.size()) {
  add(std::move(header));
}

void Table::add(std::vector<Json> row) {
  if (format_ == Format::csv) return print_text(csv_line(row));
  if (rows_.size() == kRowsPerFlush) flush();
  for (std::size_t i = 0; i < row.size(); ++i) {
    widths_[i] = std::max(widths_[i], characters(shown(row[i])));
  }
  rows_.push_back(std::move(row));
}

void Table::flush() {
  for (const std::vector<Json>& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string text = shown(row[i]);
      const std::string padding(widths_[i] - characters(text), ' ');
      line += (rows_.back()[i].is_number() ? padding + text : text + padding) + "  ";
    }
    print_text(fmt::format("{}\n", line.substr(0, line.find_last_not_of(' ') + 1)));
  }
  rows_.clear();
}

}  // namespace reverie::cli
