#include "learner/founding.hpp"

#include "methods/recipe.hpp"
#include "methods/registry.hpp"

namespace reverie {

Dataset as_read(const ModelRecord& record, const Dataset& given) {
  ImageList list = record.reading(given).images();
  // A range would tell of the images, so a private model takes only the user's or a usual one.
  const bool is_private =
      make_method(record.method, record.budget, record.settings)->abilities().epsilon > 0;
  if (!list.rule.range && !list.rule.of_format_1 && !is_private) list.measure_range();
  return Dataset(std::move(list));
}

Model first_model(ModelRecord record, const Dataset& task, Initializer& initializer,
                  const Engine& engine) {
  const Recipe recipe = choose_recipe({record.method, record.settings}, task);
  std::unique_ptr<Method> method = make_method(recipe.method, record.budget, recipe.settings);
  method->settle(task.images().typical_shape(), engine);
  record.method = recipe.method;
  record.settings = options_of(*method).values();
  record.native = task.native_shape();
  if (method->abilities().epsilon > 0 && !record.native.is_vectors()) record.native = {0, 0, 3};
  record.input = method->input_shape(record.native);
  record.pixels.filter = method->resize_filter();
  method->build(record.input, initializer);
  return {std::move(record), std::move(method)};
}

}  // namespace reverie
