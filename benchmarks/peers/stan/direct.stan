// The model as printed, as a typical user would write it.
data {
  int N;
  int P;
  int anchor;
  array[N] vector[P] Y;
  matrix[N, 6] X;
  matrix[N, N] D;
}
parameters {
  vector[P] a;
  vector[6] beta;
  vector[N - 1] H_rest;
  real<upper=0> H_anchor;
  real log_sigma2_H, log_phi;
  cov_matrix[P] Sigma_Y;
}
transformed parameters {
  vector[N] H = append_row(append_row(H_rest[1:anchor - 1], H_anchor), H_rest[anchor:]);
}
model {
  array[N] vector[P] mu;
  for (i in 1:N) {
    mu[i] = a * H[i];
  }
  a ~ normal(0, 10);
  beta ~ normal(0, 10);
  log_sigma2_H ~ normal(0, 10);
  log_phi ~ normal(0, 10);
  Sigma_Y ~ inv_wishart(P + 2, identity_matrix(P));
  H ~ multi_normal_cholesky(X * beta, cholesky_decompose(exp(log_sigma2_H - D / exp(log_phi))));
  Y ~ multi_normal(mu, Sigma_Y);
}
