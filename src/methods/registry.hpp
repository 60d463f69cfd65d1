#pragma once

#include <memory>

#include "methods/method.hpp"
#include "methods/training_plan.hpp"

namespace reverie {

/// Of the method of that name, or of the one whose options "auto" takes.
MethodInfo method_info(const std::string& name);

/// `settings` without a backbone that asks for nothing: "auto", or "none" for a method that always
/// learns from scratch.
Settings choices_among(Settings settings, const std::string& method);

/// A method with its budget's defaults, overridden by `settings`.
std::unique_ptr<Method> make_method(const std::string& name, const std::string& budget,
                                    const Settings& settings = {});

/// Throws for a method that keeps images, unless the runtime allows that.
void require_allowed(const std::string& method, const Runtime& runtime);

OptionTable options_of(Method& method);

// Each is defined in its method's file.
std::unique_ptr<Method> make_analytic(Budget budget);
std::unique_ptr<Method> make_dfgr(const TrainingPlan& plan);
std::unique_ptr<Method> make_dfgr_plus(Budget budget);
std::unique_ptr<Method> make_ewgn(const TrainingPlan& plan);
std::unique_ptr<Method> make_ewgn_plus(Budget budget);
std::unique_ptr<Method> make_wgn(const TrainingPlan& plan);
std::unique_ptr<Method> make_ewc(const TrainingPlan& plan);
std::unique_ptr<Method> make_dfcil(const TrainingPlan& plan);
std::unique_ptr<Method> make_mfgr(const TrainingPlan& plan);
std::unique_ptr<Method> make_lwf(const TrainingPlan& plan);
std::unique_ptr<Method> make_lwm(const TrainingPlan& plan);
std::unique_ptr<Method> make_si(const TrainingPlan& plan);
std::unique_ptr<Method> make_mas(const TrainingPlan& plan);
std::unique_ptr<Method> make_naive(const TrainingPlan& plan);
std::unique_ptr<Method> make_rehearsal(const TrainingPlan& plan);
std::unique_ptr<Method> make_joint(const TrainingPlan& plan);

}  // namespace reverie
