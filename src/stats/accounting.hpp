#pragma once

// Gaussian differential privacy (Dong, Roth and Su). Noise of deviation s on a sum that one image
// moves by at most 1 has mu = 1 / s. Releases compose as the root of the sum of their mu squared,
// and mu gives (epsilon, delta)-privacy for exactly (Balle and Wang)
//
//   delta = Phi(mu / 2 - epsilon / mu) - exp(epsilon) Phi(-mu / 2 - epsilon / mu).

namespace reverie {

/// The largest mu that gives this guarantee.
double gaussian_mu(double epsilon, double delta);

/// The least epsilon that `mu` gives at this delta.
double gaussian_epsilon(double mu, double delta);

}  // namespace reverie
