#include "report/page.hpp"

#include <cctype>

#include "core/fail.hpp"

namespace reverie::report {
namespace {

constexpr std::string_view kStyle =
    "body{background:var(--paper);color:var(--ink);font:15px/1.5 system-ui,sans-serif;"
    "max-width:1200px;margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}"
    "h2{margin-top:2.5rem;border-bottom:1px solid var(--grid)}p,small{color:var(--muted)}"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums;margin:1rem 2rem 1rem 0;"
    "display:inline-table;vertical-align:top}"
    "th,td{padding:.2rem .8rem;text-align:right;border-bottom:1px solid var(--grid)}"
    "th:first-child,td:first-child{text-align:left;padding-left:0}"
    "figure{display:inline-block;vertical-align:top;margin:1rem 2rem 1rem 0;max-width:100%}"
    "figcaption{width:0;min-width:max(100%,15rem);margin-bottom:.5rem}small{display:block}"
    "svg{max-width:100%;height:auto}details{border-top:1px solid var(--grid);padding:.4rem 0}"
    "summary{cursor:pointer;font-weight:600}";

std::string file_name(std::size_t number, const std::string& words) {
  std::string name = fmt::format("figure-{:03}-", number);
  for (const unsigned char letter : words.substr(0, 120)) {
    if (letter < 0x80 && std::isalnum(letter) != 0) {
      name += static_cast<char>(std::tolower(letter));
    } else if (name.back() != '-') {
      name += '-';
    }
  }
  return name + ".svg";
}

}  // namespace

std::string percent(double share) {
  return fmt::format("{:.1f}", 100 * share);
}

void Page::heading(const std::string& text) {
  heading_ = text;
  body_ += fmt::format("<h2>{}</h2>\n", escaped(text));
}

void Page::paragraph(const std::string& text) {
  body_ += fmt::format("<p>{}</p>\n", escaped(text));
}

void Page::table(const std::vector<std::vector<std::string>>& rows) {
  body_ += "<table>";
  for (const char* tag = "th"; const auto& row : rows) {
    body_ += "<tr>";
    for (const std::string& cell : row) body_ += fmt::format("<{0}>{1}</{0}>", tag, escaped(cell));
    body_ += "</tr>\n";
    tag = "td";
  }
  body_ += "</table>\n";
}

void Page::figure(const std::string& title, const std::string& note, const Svg& svg) {
  const std::string text = svg.finish(title);
  figures_.emplace(file_name(figures_.size() + 1, fmt::format("{} {} {}", heading_, fold_, title)),
                   text);
  body_ += fmt::format("<figure><figcaption><b>{}</b><small>{}</small></figcaption>{}</figure>\n",
                       escaped(title), escaped(note), text);
}

void Page::fold(const std::string& title, bool open, const std::function<void()>& fill) {
  fold_ = title;
  body_ += fmt::format("<details{}><summary>{}</summary>\n", open ? " open" : "", escaped(title));
  fill();
  body_ += "</details>\n";
  fold_.clear();
}

void Page::write(const fs::path& path, const Access& source) const {
  write_file(path,
             fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}{2}</style></head>
<body><h1>{0}</h1>
{3}</body></html>
)",
                         escaped(title_), kTheme, kStyle, body_),
             source);

  const fs::path folder = fs::path(path).replace_extension().concat("-figures");
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail("cannot write '{}': {}", folder.string(), error.message());
  for (const fs::directory_entry& old : fs::directory_iterator(folder)) {
    const std::string name = old.path().filename().string();
    if (name.starts_with("figure-") && name.ends_with(".svg") && !figures_.contains(name))
      fs::remove(old, error);
  }
  for (const auto& [name, text] : figures_) write_file(folder / name, text, source);
}

}  // namespace reverie::report
