#pragma once

#include "report/charts.hpp"
#include "report/page.hpp"

// The parts that a run's report and an evaluation's have in common.

namespace reverie::report {

/// `counts` is [true class, predicted class]. With many classes, also lists the worst confusions.
void add_confusion(Page& page, const std::string& title, const Tensor& counts,
                   const std::vector<std::string>& classes);

void add_classes(Page& page, const std::vector<ClassScore>& scores,
                 const std::map<std::string, int64_t>& training_images);

/// `draw(per_class)` gives [classes, per_class, height, width, channels] bytes, or nothing.
void add_generated(Page& page, const std::vector<std::string>& classes,
                   const std::function<Tensor(int64_t)>& draw);

}  // namespace reverie::report
