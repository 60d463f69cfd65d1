#include "serve/live_model.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "core/fail.hpp"
#include "serve/refusal.hpp"
#include "store/files.hpp"

namespace reverie::serving {
namespace {

using namespace std::chrono_literals;

constexpr auto kPatienceWithWriters = 2s;

/// Where the warnings of the lesson on this thread go, besides the host's log.
thread_local std::vector<std::string>* lesson_warnings = nullptr;

class WarningCollector {
 public:
  explicit WarningCollector(std::vector<std::string>& warnings) { lesson_warnings = &warnings; }
  WarningCollector(const WarningCollector&) = delete;
  WarningCollector& operator=(const WarningCollector&) = delete;
  ~WarningCollector() { lesson_warnings = nullptr; }
};

std::unique_ptr<WriteLock> wait_for_lock(const fs::path& path) {
  const auto deadline = std::chrono::steady_clock::now() + kPatienceWithWriters;
  for (;; std::this_thread::sleep_for(20ms)) {
    try {
      return std::make_unique<WriteLock>(path);
    } catch (const BusyError&) {
      if (std::chrono::steady_clock::now() > deadline) throw;
    }
  }
}

/// The encoder is loaded on first use, and shared only with a learner that is still alive.
void load_encoder(const LiveModel::Version& version) {
  if (!version.is_trained()) return;
  const ImageShape shape = version.info.input;
  version.learner.predict(Dataset::from_pixels(std::vector<std::uint8_t>(shape.values()), shape));
}

}  // namespace

const Learner& LiveModel::Version::trained() const {
  if (!is_trained())
    throw Refusal(Status::conflict, "the model has learned nothing yet; teach it first");
  return learner;
}

LiveModel::LiveModel(fs::path path, LearnerOptions options, Runtime runtime)
    : path_(std::move(path)), options_(std::move(options)), runtime_(std::move(runtime)) {
  runtime_.on_warning = [log = runtime_.on_warning](const std::string& text) {
    if (lesson_warnings != nullptr) lesson_warnings->push_back(text);
    if (log) log(text);
  };
  followed_ = stamp();
  if (followed_ == Stamp()) wait_for_lock(path_);  // Throws if no lesson could be saved.
  version_ = reading_.run([&] { return read(); });
}

LiveModel::Stamp LiveModel::stamp() const {
  struct stat status{};
  if (::stat(path_.c_str(), &status) != 0) return {};
  return {static_cast<std::int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec};
}

std::shared_ptr<const LiveModel::Version> LiveModel::read() const {
  Learner learner = stamp() == Stamp() ? Learner({}, runtime_) : Learner::load(path_, runtime_);
  learner.configure(options_);
  auto version = std::make_shared<const Version>(learner);
  load_encoder(*version);
  return version;
}

void LiveModel::publish(std::shared_ptr<const Version> version, const Stamp& of_file) {
  const std::scoped_lock lock(lock_);
  version_.swap(version);
  followed_ = of_file;
}

void LiveModel::follow_file() {
  const Stamp found = stamp();  // Before reading: a change in between is then read again.
  if (found == followed_) return;
  publish(read(), found);
  is_all_ours_ = false;
}

std::shared_ptr<const LiveModel::Version> LiveModel::current() {
  const Stamp found = stamp();
  std::unique_lock lock(lock_);
  if (found == followed_ || (found == refused_ && found != Stamp())) return version_;
  lock.unlock();
  reading_.run([&] {
    const std::scoped_lock following(file_lock_);
    try {
      follow_file();
    } catch (const Error& error) {
      runtime_.on_warning(fmt::format("{}; answering with the model from before", error.what()));
      const std::scoped_lock own(lock_);
      refused_ = found;
    }
  });
  lock.lock();
  return version_;
}

template <class Change>
auto LiveModel::exclusively(const Change& change) {
  return changing_.run([&] {
    const std::unique_ptr<WriteLock> writing = wait_for_lock(path_);
    std::unique_lock following(file_lock_);
    follow_file();
    const std::shared_ptr<const Version> before = version_;
    following.unlock();
    return change(*before);
  });
}

LiveModel::Lesson LiveModel::learn(const Dataset& images, const std::string& tag) {
  return exclusively([&](const Version& before) {
    Lesson lesson;
    const WarningCollector collector(lesson.warnings);
    Learner learner = before.learner;
    lesson.task = learner.learn(images, tag);
    lesson.after = std::make_shared<const Version>(learner);
    if (lesson.task.classes.empty() && lesson.task.corrected == 0) return lesson;
    const std::scoped_lock following(file_lock_);
    learner.save(path_);
    publish(lesson.after, stamp());
    const std::scoped_lock lock(lock_);
    if (before.is_trained()) return lesson;
    created_ = followed_;
    is_all_ours_ = true;
    return lesson;
  });
}

std::vector<std::string> LiveModel::forget(const std::vector<std::string>& tags) {
  return exclusively([&](const Version& before) -> std::vector<std::string> {
    Learner learner = before.trained();
    const auto is_named = [&](const TaskInfo& task) {
      return !task.tag.empty() && std::ranges::contains(tags, task.tag);
    };
    const auto is_known = [&](const std::string& tag) {
      return std::ranges::contains(before.info.tags, tag, &TagInfo::name);
    };
    if (const std::scoped_lock following(file_lock_);
        is_all_ours_ && std::ranges::all_of(before.info.tasks, is_named) &&
        std::ranges::all_of(tags, is_known)) {
      Learner::remove(path_);
      follow_file();
      return {};
    }
    std::vector<std::string> remains = learner.forget(tags);
    const auto after = std::make_shared<const Version>(learner);
    load_encoder(*after);
    const std::scoped_lock following(file_lock_);
    learner.save(path_);
    publish(after, stamp());
    return remains;
  });
}

bool LiveModel::holds_first_lesson() {
  const std::scoped_lock lock(lock_);
  return created_ != Stamp() && created_ == followed_;
}

bool LiveModel::can_undo() {
  std::error_code ignored;
  return holds_first_lesson() ||
         (stamp() != Stamp() && fs::exists(beside(path_, kPreviousEnding), ignored));
}

void LiveModel::undo() {
  exclusively([&](const Version& /*before*/) {
    const std::scoped_lock following(file_lock_);
    if (!can_undo()) throw Refusal(Status::conflict, "there is nothing to undo");
    holds_first_lesson() ? Learner::remove(path_) : Learner::undo(path_);
    publish(read(), stamp());
  });
}

}  // namespace reverie::serving
