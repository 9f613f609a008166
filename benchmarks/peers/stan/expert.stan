// H and beta integrated out. a = c M (1, z), and W W' is the precision of the whitened metrics.
#include shared.stan
parameters {
  vector[P - 1] z;
  real log_c, log_kappa, x_phi;
  vector[P] log_d;
  vector[choose(P, 2)] lower_U;
}
transformed parameters {
  #include ridge.stan
  vector[P] a = exp(log_c) * (M * append_row(1, z));
}
model {
  matrix[P, P] W = precision_factor(lower_U, log_d);
  vector[P] g = W' * append_row(1, z);
  real t = dot_self(g);
  vector[P] weights = W * g / t;
  vector[N] u = rep_vector(0 * t, N);  // c H plus noise of precision t: all that the metrics say about H
  for (j in 1:P) {
    real weight = weights[j];
    vector[N] term = rep_vector(weight, N) .* col(Y_white, j);
    u += term;
  }
  matrix[n, n] K = exp(log_sill - rep_matrix(exp(-log_phi), n, n) .* D_n)
                   + rep_matrix(exp(2 * log_c), n, n) .* XX_n + rep_matrix(1 / t, n, n) .* I_n;
  K[n, 1:N] = u';
  K[1:N, n] = u;
  K[n, n] = 1e12;
  matrix[n, n] L = cholesky_decompose(K);
  target += shared_terms - dot_self(a) / 200;
  target += dot_product(N + 1 + 2 * reverse(linspaced_vector(P, 1, P)), log_d) - 0.5 * N * dot_self(to_vector(W));
  target += 0.5 * t * dot_self(u) - 0.5 * N * log(t);
  target += -sum(log(diagonal(L)[1:N])) - 0.5 * dot_self(L[n, 1:N]);
}
generated quantities {
  vector[N] H;
  vector[6] beta;
  matrix[P, P] Sigma_Y = quad_form_sym(chol2inv(precision_factor(lower_U, log_d)), M');
  {
    vector[P] w = Sigma_Y \ a;
    real noise = 1 / dot_product(w, a);
    vector[N] noisy = noise * (Y * w) + sqrt(noise) * white_rng(N);
    (H, beta) = latent_rng(exp(log_sigma2_H - exp(-log_phi) * D), X, XX, noisy, noise * identity_matrix(N));
  }
}
