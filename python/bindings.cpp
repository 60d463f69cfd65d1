// The C++ API as it is. python/reverie/ makes it Pythonic.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/text.hpp"
#include "report/json.hpp"
#include "reverie/learner.hpp"
#include "reverie/version.hpp"

namespace nb = nanobind;

namespace reverie {
namespace {

using Names = std::vector<std::string>;
using Path = std::filesystem::path;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

template <class Value, std::size_t Axes>
using Array = nb::ndarray<const Value, nb::ndim<Axes>, nb::c_contig, nb::device::cpu>;

/// Holds a Python object for C++ code, which may let go of it without the GIL.
template <class Object>
std::shared_ptr<Object> held(Object object) {
  return {new Object(std::move(object)), [](Object* each) {
            const nb::gil_scoped_acquire gil;
            delete each;
          }};
}

template <class Value>
nb::ndarray<nb::numpy, Value> as_array(std::vector<Value> values) {
  auto* owned = new std::vector<Value>(std::move(values));
  const nb::capsule owner(
      owned, [](void* each) noexcept { delete static_cast<std::vector<Value>*>(each); });
  return {owned->data(), {owned->size()}, owner};
}

template <class... Arguments>
void notify(const char* function, const Arguments&... arguments) {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  nb::module_::import_("reverie._events").attr(function)(arguments...);
}

Runtime python_runtime() {
  return {
      .on_progress =
          [](const Progress& now) { notify("progress", now.phase, now.done, now.total, now.loss); },
      .on_warning = [](const std::string& text) { notify("warning", printable(text)); }};
}

template <class Result>
std::string json_of(const Result& result) {
  return text_of(to_json(result));
}

class PythonLearner final : public OutsideLearner {
 public:
  explicit PythonLearner(nb::object learner) : learner_(held(std::move(learner))) {}

  void learn(const Dataset& task) override {
    const nb::gil_scoped_acquire gil;
    learner_->attr("learn")(Dataset(task));
  }

  Names classes() override {
    const nb::gil_scoped_acquire gil;
    return nb::cast<Names>(learner_->attr("classes"));
  }

  std::vector<double> probabilities(const Dataset& images) override {
    const nb::gil_scoped_acquire gil;
    const auto all = nb::cast<Array<double, 2>>(learner_->attr("probabilities")(Dataset(images)));
    return {all.data(), all.data() + all.size()};
  }

 private:
  std::shared_ptr<nb::object> learner_;
};

std::string run(const std::string& experiment, const Path& out,
                const std::vector<std::uint64_t>& seeds, const std::optional<std::string>& budget,
                const Names& only, const std::map<std::string, nb::callable>& outside,
                const Runtime& runtime) {
  ExperimentOptions options{seeds, budget, only};
  for (const auto& [name, make] : outside) {
    options.outside[name] = [factory = held(make)](std::uint64_t seed) {
      const nb::gil_scoped_acquire gil;
      return std::make_shared<PythonLearner>((*factory)(seed));
    };
  }
  options.on_task = [](const std::string& task, std::optional<double> /*seconds_left*/) {
    notify("task", task);
  };
  const nb::gil_scoped_release free;
  return json_of(run_experiment(experiment, out, options, runtime));
}

template <class Sample, SampleType Type>
Dataset view_samples(const Array<Sample, 4>& samples, const Names& labels) {
  const std::int64_t* sizes = samples.shape_ptr();
  return Dataset::view_samples({held(samples), samples.data()}, Type, sizes[0],
                               {sizes[1], sizes[2], sizes[3]}, labels);
}

void bind_dataset(nb::module_& module) {
  nb::class_<Dataset>(module, "Dataset")
      .def_static(
          "open",
          [](const Path& source, const std::string& part, const std::string& class_pattern,
             const std::string& path_column, const std::string& label_column, const Path& folder) {
            return Dataset::open(source, python_runtime(), part,
                                 {class_pattern, path_column, label_column, folder});
          },
          WithoutGil())
      .def_static("from_files",
                  [](const std::vector<Path>& paths, const Names& labels) {
                    return Dataset::from_files({paths.begin(), paths.end()}, labels);
                  })
      .def_static("from_encoded",
                  [](const nb::bytes& file, const Names& labels) {
                    return Dataset::from_encoded({std::string(file.c_str(), file.size())}, labels);
                  })
      .def_static("view_samples", view_samples<bool, SampleType::boolean>)
      .def_static("view_samples", view_samples<std::uint8_t, SampleType::uint8>)
      .def_static("view_samples", view_samples<std::uint16_t, SampleType::uint16>)
      .def_static("view_samples", view_samples<std::int32_t, SampleType::int32>)
      .def_static("view_samples", view_samples<float, SampleType::float32>)
      .def_static("view_vectors",
                  [](const Array<float, 2>& values, const Names& labels) {
                    return Dataset::view_vectors({held(values), values.data()},
                                                 values.shape_ptr()[0], values.shape_ptr()[1],
                                                 labels);
                  })
      .def_static("join", &Dataset::join)
      .def("select", nb::overload_cast<const std::string&>(&Dataset::select, nb::const_))
      .def("with_label", &Dataset::with_label)
      .def("__len__", &Dataset::size)
      .def("labels", &Dataset::labels)
      .def("native_shape",
           [](const Dataset& self) {
             const auto [height, width, channels] = self.native_shape();
             return std::vector{height, width, channels};
           })
      .def("pixels",
           [](const Dataset& self, std::int64_t height, std::int64_t width, std::int64_t channels) {
             return as_array(self.pixels({height, width, channels}));
           });
}

void bind_learner(nb::module_& module) {
  nb::class_<Learner>(module, "Learner")
      .def("__init__",
           [](Learner* self, const Runtime& runtime) { new (self) Learner({}, runtime); })
      .def_static("load", &Learner::load, WithoutGil())
      .def_static("undo", &Learner::undo, WithoutGil())
      .def("copy", [](const Learner& self) { return self; })
      .def(
          "configure",
          [](Learner& self, const std::optional<std::string>& method,
             const std::optional<std::string>& budget, std::optional<std::uint64_t> seed,
             const Settings& settings, std::optional<std::pair<double, double>> range,
             const std::vector<int>& bands, const std::vector<int>& pages) {
            PixelOptions pixels{.bands = bands, .pages = pages};
            if (range) pixels.range = SampleRange{range->first, range->second};
            self.configure({method, budget, seed, settings, pixels});
          },
          nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg().none(),
          nb::arg(), nb::arg(), WithoutGil())
      .def(
          "learn",
          [](Learner& self, const Dataset& task, const std::string& tag) {
            return json_of(self.learn(task, tag).classes);
          },
          WithoutGil())
      .def(
          "predict",
          [](const Learner& self, const Dataset& images) {
            Names labels;
            self.predict(images, 1, [&](const Prediction& each) {
              if (!each.error.empty()) throw Error(each.error);
              labels.push_back(each.top[0].label);
            });
            return labels;
          },
          WithoutGil())
      .def(
          "describe",
          [](const Learner& self, const Dataset& images, int top, bool explains,
             const Path& folder) {
            Json all = Json::array();
            const auto add = [&](const Prediction& each) {
              if (!each.error.empty()) throw Error(each.error);
              all.push_back(to_json(each));
            };
            explains ? self.explain(images, top, folder, add) : self.predict(images, top, add);
            return text_of(all);
          },
          WithoutGil())
      .def(
          "tune",
          [](Learner& self, const Targets& targets, const std::optional<Dataset>& held_out) {
            return json_of(self.tune(targets, held_out));
          },
          nb::arg(), nb::arg().none(), WithoutGil())
      .def("novelty",
           [](const Learner& self, const Dataset& images) {
             std::vector<double> all;
             {
               const nb::gil_scoped_release free;
               self.predict(images, 1, [&](const Prediction& each) {
                 if (!each.error.empty()) throw Error(each.error);
                 if (!each.novelty)
                   throw UsageError("novelty needs an analytic or dfgr-plus model");
                 all.push_back(*each.novelty);
               });
             }
             return as_array(std::move(all));
           })
      .def("probabilities",
           [](const Learner& self, const Dataset& images) {
             std::vector<double> all;
             {
               const nb::gil_scoped_release free;
               all = self.probabilities(images);
             }
             return as_array(std::move(all));
           })
      .def("encode",
           [](const Learner& self, const Dataset& images) {
             Features all;
             {
               const nb::gil_scoped_release free;
               all = self.encode(images);
             }
             return std::pair(as_array(std::move(all.values)), all.length);
           })
      .def(
          "evaluate",
          [](const Learner& self, const Dataset& images, const std::optional<Path>& report) {
            const Evaluation result = self.evaluate(images);
            if (report) self.report(images, result, *report);
            return json_of(result);
          },
          nb::arg(), nb::arg().none(), WithoutGil())
      .def(
          "audit",
          [](const Learner& self, const Dataset& training, const Dataset& held_out,
             const std::optional<Path>& sheet) {
            return json_of(self.audit(training, held_out, sheet.value_or(Path())));
          },
          nb::arg(), nb::arg(), nb::arg().none(), WithoutGil())
      .def("info", [](const Learner& self) { return json_of(self.info()); })
      .def("dream", &Learner::dream, WithoutGil())
      .def("export_onnx", &Learner::export_onnx, WithoutGil())
      .def("export_predictor", &Learner::export_predictor, WithoutGil())
      .def("save_copy", &Learner::save_copy, WithoutGil())
      .def("rename_class", &Learner::rename_class, WithoutGil())
      .def("join_classes", &Learner::join_classes, WithoutGil())
      .def("drop_classes", &Learner::drop_classes, WithoutGil())
      .def("forget", &Learner::forget, WithoutGil())
      .def("without_classes", &Learner::without_classes, WithoutGil())
      .def("merge", &Learner::merge, WithoutGil())
      .def("save", &Learner::save, WithoutGil());
}

}  // namespace
}  // namespace reverie

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace reverie;
  module.attr("__version__") = version();
  nb::set_leak_warnings(false);  // A learner in a global variable is no leak.
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*unused*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      const bool usage = dynamic_cast<const UsageError*>(&error) != nullptr;
      const nb::object kind =
          nb::module_::import_("reverie._errors").attr(usage ? "UsageError" : "Error");
      PyErr_SetString(kind.ptr(), printable(error.what()).c_str());
    }
  });

  nb::class_<Runtime>(module, "Runtime")
      .def("__init__", [](Runtime* self) { new (self) Runtime(python_runtime()); })
      .def_rw("device", &Runtime::device)
      .def_rw("precision", &Runtime::precision)
      .def_rw("threads", &Runtime::threads)
      .def_rw("skip_unreadable", &Runtime::skip_unreadable)
      .def_rw("metrics_file", &Runtime::metrics_file)
      .def_rw("checkpoint_file", &Runtime::checkpoint_file);
  nb::class_<Targets>(module, "Targets")
      .def(nb::init<std::map<std::string, double>, std::optional<double>, std::string, std::string,
                    std::optional<double>, std::optional<double>>(),
           nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  nb::class_<WriteLock>(module, "WriteLock").def(nb::init<const Path&>());
  bind_dataset(module);
  bind_learner(module);
  module.def("run", &run, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
             nb::arg());
  module.def(
      "compare",
      [](const Dataset& images, const Names& backbones, std::int64_t per_class,
         const Runtime& runtime) {
        return json_of(compare_backbones(images, {backbones, per_class}, runtime));
      },
      WithoutGil());
  module.def("methods", [] {
    std::vector<std::pair<std::string, std::string>> all;
    for (const MethodInfo& each : methods()) all.emplace_back(each.name, each.summary);
    return all;
  });
}
