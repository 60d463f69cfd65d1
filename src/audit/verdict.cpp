#include "audit/verdict.hpp"

#include <cmath>

#include "core/fail.hpp"

namespace reverie {
namespace {

// The best of several attacks passes this many standard errors by chance about once in 30.
constexpr double kChanceErrors = 2.4;
constexpr double kPlainAuc = 0.9;
constexpr double kWeakAuc = 0.65;

std::string on_rebuilding(const Audit& audit) {
  if (audit.copies > 0) return "The model gives training images away: the audit rebuilt a copy.";
  if (audit.exposed > 0) {
    return fmt::format(
        "The model holds the features of {} of these training images, from which a likeness may be "
        "rebuilt; more images in their classes or tags would hide them.",
        audit.exposed);
  }
  return audit.drawn > 0 ? "The audit rebuilt no training image."
                         : "The audit cannot draw images from this model.";
}

std::string on_membership(const Audit& audit) {
  const auto images = static_cast<double>(audit.images);
  // Of the Mann-Whitney statistic, for two samples of one distribution.
  const double chance = 0.5 + (kChanceErrors * std::sqrt(((2 * images) + 1) / 12) / images);
  const double auc = std::max(audit.membership_auc, audit.informed_auc.value_or(0));
  if (chance >= 1)
    return "There are too few images to judge whether it tells which ones it learned.";
  if (auc <= chance)
    return "Its attacks could not tell which images were learned better than chance might, with "
           "this many images.";
  const char* how_well = auc >= kWeakAuc ? "often tell" : "guess, a little better than chance,";
  return fmt::format(
      "Someone who has the model and an image{} can {} whether that image was learned: of a "
      "learned and an unseen one, they pick the right one {:.0f} times in 100.",
      auc > audit.membership_auc ? ", and others of its class," : "",
      auc >= kPlainAuc ? "nearly always tell" : how_well, 100 * auc);
}

}  // namespace

std::string verdict_on(const Audit& audit, const std::optional<PrivacySpent>& privacy) {
  return fmt::format(
      "Verdict: {} {} {}", on_rebuilding(audit), on_membership(audit),
      privacy
          ? fmt::format(
                "No attack can do better than epsilon {} allows, on an image that was given once.",
                privacy->epsilon)
          : "A stronger attack may find more; only a model learned with an epsilon has a "
            "guarantee.");
}

}  // namespace reverie
