#pragma once

#include <memory>

#include "methods/method.hpp"

namespace reverie {

/// The method that "auto" stands for, or else `name` once it is known to exist.
std::string resolve_method(const std::string& name);

/// A method with its budget's defaults, overridden by `settings`.
std::unique_ptr<Method> make_method(const std::string& name, const std::string& budget,
                                    const Settings& settings = {});

OptionTable options_of(Method& method);

// Each is defined in its method's file.
std::unique_ptr<Method> make_analytic(Budget budget);
std::unique_ptr<Method> make_dfgr(Budget budget);
std::unique_ptr<Method> make_dfgr_plus(Budget budget);
std::unique_ptr<Method> make_ewgn(Budget budget);
std::unique_ptr<Method> make_ewgn_plus(Budget budget);
std::unique_ptr<Method> make_wgn(Budget budget);
std::unique_ptr<Method> make_ewc(Budget budget);
std::unique_ptr<Method> make_naive(Budget budget);

}  // namespace reverie
