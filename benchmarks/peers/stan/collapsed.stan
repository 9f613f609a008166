// H, beta and Sigma_Y integrated out, but for one variance s2: P + 3 parameters. With a = c e and |e| = 1,
// y = Y e given the other directions Y2 is N(0, s2 (I + Y2 Y2') + c^2 Cov(H)), where Y2 Y2' = Y Y' - y y';
// s2 is inverse-gamma(nu / 2, 1 / 2); and Y2 has density (e' S^-1 e)^(-(N + nu - 1) / 2), with S = I + Y'Y.
#include shared.stan
parameters {
  vector[P - 1] z;
  real log_c, log_kappa, x_phi, log_s2;
}
transformed parameters {
  #include ridge.stan
  real len = norm2(M * append_row(1, z));
  vector[P] a = exp(log_c) / len * (M * append_row(1, z));
}
model {
  real s2 = exp(log_s2);
  matrix[n, n] K = exp(log_sill - rep_matrix(exp(-log_phi), n, n) .* D_n)
                   + rep_matrix(exp(2 * log_c), n, n) .* XX_n + rep_matrix(s2, n, n) .* G_n;
  vector[N] y = rep_vector(0 * s2, N);
  for (j in 1:P) {
    real weight = a[j] / exp(log_c);
    vector[N] term = rep_vector(weight, N) .* col(Y, j);
    y += term;
  }
  K[n, 1:N] = y';
  K[1:N, n] = y;
  K[n, n] = 1e12;
  matrix[n, n] L = cholesky_decompose(K);
  real q = dot_self(L[n, 1:N]);
  target += shared_terms - P * log(len) - exp(2 * log_c) / 200;
  target += -0.5 * nu * log_s2 - 0.5 / s2 - 0.5 * (N + nu - 1) * (log1p(dot_self(z)) - 2 * log(len));
  target += -sum(log(diagonal(L)[1:N])) - 0.5 * log1m(s2 * q) - 0.5 * q / (1 - s2 * q);
}
generated quantities {
  vector[N] H;
  vector[6] beta;
  matrix[P, P] Sigma_Y;
  {
    real c = exp(log_c), spread = exp(log_s2 / 2) / c;
    vector[N] y = Y * a / c;
    vector[N] noisy = y / c + spread * (white_rng(N) + (Y - y * a' / c) * white_rng(P));
    (H, beta) = latent_rng(exp(log_sigma2_H - exp(-log_phi) * D), X, XX, noisy, spread^2 * (G - y * y'));
    Sigma_Y = inv_wishart_rng(nu + N, add_diag(crossprod(Y - H * a'), 1));
  }
}
