#pragma once

#include "experiment/run_record.hpp"
#include "report/page.hpp"

namespace reverie {

/// Writes report.html and its figures for finished runs.
void write_report(const fs::path& folder, const std::string& experiment,
                  const std::vector<RunRecord>& runs, const std::vector<Summary>& summaries,
                  const Runtime& runtime);

/// The curves in a run's metrics file. `classes` is in the order learned.
void add_training_curves(report::Page& page, const fs::path& metrics,
                         const std::vector<std::string>& classes);

}  // namespace reverie
