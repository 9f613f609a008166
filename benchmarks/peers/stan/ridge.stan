// The data fix the variogram at `lag`, kappa, far better than phi or sigma2_H: sampling it straightens their
// ridge. The warp of x_phi shortens log phi's long right tail.
real log_phi = log(lag) + 0.5 + x_phi + 4 * log1p_exp(2 * x_phi - 3);
real log_sill = log_kappa - log1m_exp(-lag * exp(-log_phi));
real log_sigma2_H = log_sill - 2 * log_c;
real shared_terms = P * log_c + log1p(8 * inv_logit(2 * x_phi - 3))  // Jacobians
                    - (square(log_sigma2_H) + square(log_phi)) / 200;
