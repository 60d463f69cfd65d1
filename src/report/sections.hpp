#pragma once

#include "report/charts.hpp"
#include "report/page.hpp"

// The parts that a run's report and an evaluation's have in common.

namespace reverie::report {

/// Draws the matrix, unless it is huge. With many classes, lists the worst confusions.
void add_confusion(Page& page, const std::string& title, std::vector<ConfusionCell> cells,
                   const std::vector<std::string>& classes);

void add_classes(Page& page, const std::vector<ClassScore>& scores,
                 const std::map<std::string, int64_t>& training_images);

/// `draw(per_class)` gives [classes, per_class, height, width, channels] bytes, or nothing.
void add_generated(Page& page, const std::vector<std::string>& classes,
                   const std::function<Tensor(int64_t)>& draw);

}  // namespace reverie::report
