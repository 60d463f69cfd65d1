#include "serve/routes.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "serve/limits.hpp"
#include "serve/refusal.hpp"

namespace reverie::serving {
namespace {

using Kind = Route::Kind;

/// A misspelt name would otherwise be passed over, and a lesson lose its tag.
void require_only(const Request& request, const std::vector<std::string>& names) {
  for (const auto& [name, value] : request.query) {
    if (!std::ranges::contains(names, name))
      fail<UsageError>("unknown parameter '{}'; {}", name, suggest(name, names));
    if (value.empty() || value.size() > kMostBytesInName)
      fail<UsageError>("'{}' must have from 1 to {} bytes", name, kMostBytesInName);
  }
}

std::vector<std::string> values_of(const Request& request, const std::string& name) {
  std::vector<std::string> values;
  for (const auto& [each, value] : request.query) {
    if (each == name) values.push_back(value);
  }
  return values;
}

std::string value_of(const Request& request, const std::string& name,
                     const std::string& usual = "") {
  const std::vector<std::string> values = values_of(request, name);
  if (values.size() > 1) fail<UsageError>("give '{}' once", name);
  return values.empty() ? usual : values[0];
}

int top_of(const Request& request) {
  require_only(request, {"top"});
  const int top = parse_number<int>(value_of(request, "top", "1")).value_or(0);
  if (top < 1) fail<UsageError>("'top' must be a whole number from 1");
  return top;
}

Dataset images_of(Request& request) {
  if (request.files.empty() || request.files[0].empty())
    fail<UsageError>("send an image file as the body");
  return Dataset::from_encoded(std::move(request.files));
}

Dataset one_image_of(Request& request) {
  if (request.files.size() > 1) fail<UsageError>("send one image a request, or several to /v2");
  return images_of(request);
}

Reply state_of(Service& service, const Json& more = Json::object()) {
  Json state = to_json(service.model.current()->info);
  state.update({{"name", service.name}, {"can_undo", service.model.can_undo()}});
  state.update(more);
  return Reply::of(state);
}

Reply predict_image(Service& service, Request request) {
  const int top = top_of(request);
  return Reply::of(
      to_json(service.batcher.predict(service.model.current(), one_image_of(request), top)[0]));
}

Reply explain_image(Service& service, Request request) {
  const int top = top_of(request);
  const Dataset image = one_image_of(request);
  const auto model = service.model.current();
  Prediction result;
  service.slow_reads.run([&] {
    model->trained().explain(image, top, {}, [&](Prediction own) { result = std::move(own); });
  });
  if (!result.error.empty()) throw Refusal(Status::unprocessable, result.error);
  return Reply::of(to_json(result));
}

Reply learn_images(Service& service, Request request) {
  const auto start = std::chrono::steady_clock::now();
  require_only(request, {"label", "tag"});
  const std::string label = value_of(request, "label");
  if (label.empty()) fail<UsageError>("name the class, as in /learn?label=NAME");
  const LiveModel::Lesson lesson =
      service.model.learn(images_of(request).with_label(label), value_of(request, "tag"));
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  Json result = to_json(lesson.task, lesson.after->info, taken.count());
  result["warnings"] = lesson.warnings;
  return Reply::of(result);
}

Reply forget_tags(Service& service, const Request& request) {
  require_only(request, {"tag"});
  if (request.query.empty()) fail<UsageError>("name the tag, as in /forget?tag=NAME");
  return state_of(service, {{"remains", service.model.forget(values_of(request, "tag"))}});
}

Reply download(Service& service, const Request& request) {
  const auto model = service.model.current();
  const Learner& learner = model->trained();
  const bool as_onnx = request.path_parts.at(0) == "onnx";
  return {service.slow_reads.run([&] { return as_onnx ? learner.onnx() : learner.bytes(); }),
          "application/octet-stream"};
}

Reply page_file(const Request& request) {
  static const std::map<std::string, std::string> files = page_files();
  static const std::map<std::string, std::string> types = {{"html", "text/html"},
                                                           {"css", "text/css"},
                                                           {"js", "text/javascript"},
                                                           {"json", "application/json"},
                                                           {"svg", "image/svg+xml"}};
  const std::string name = request.path_parts.at(0).empty() ? "index.html" : request.path_parts[0];
  if (!files.contains(name)) throw Refusal(Status::not_found, "there is no such file");
  return {files.at(name), types.at(name.substr(name.rfind('.') + 1)) + "; charset=utf-8"};
}

}  // namespace

std::vector<Route> own_routes(Service& service) {
  const auto on_service = [&](auto answer) { return std::bind_front(answer, std::ref(service)); };
  return {{Kind::predict, "predict", "/predict", on_service(predict_image)},
          {Kind::predict, "explain", "/explain", on_service(explain_image)},
          {Kind::change, "learn", "/learn", on_service(learn_images)},
          {Kind::change, "forget", "/forget", on_service(forget_tags)},
          {Kind::change, "undo", "/undo",
           [&](const Request& /*request*/) {
             service.model.undo();
             return state_of(service);
           }},
          {Kind::read, "model", "/model",
           [&](const Request& /*request*/) { return state_of(service); }},
          {Kind::read, "download", R"(/model\.(reverie|onnx))", on_service(download)},
          {Kind::read, "metrics", "/metrics",
           [&](const Request& /*request*/) {
             return Reply{service.metrics.text(service.model.current()->info),
                          "text/plain; version=0.0.4"};
           }},
          {Kind::open, "page", R"(/([a-z]{1,20}\.[a-z]{1,4})?)", page_file}};
}

}  // namespace reverie::serving
