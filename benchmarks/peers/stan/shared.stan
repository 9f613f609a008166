// What expert.stan and collapsed.stan share. Both integrate out H and beta, and sample a as a scale c times
// a direction M (1, z), where M M' = (I + Y'Y) / N whitens the metrics.
//
// In their model blocks, rep_matrix and a Cholesky factor bordered by the data vector y (its last row is then
// L^-1 y) keep every N x N matrix in Stan's fast struct-of-arrays layout. A scalar times a matrix, or
// mdivide_left_tri_low, would not.
functions {
  matrix border(matrix A) {
    return append_row(append_col(A, zeros_vector(rows(A))), zeros_row_vector(rows(A) + 1));
  }

  // W = U diag(d), with U unit lower triangular.
  matrix precision_factor(vector lower_U, vector log_d) {
    int P = rows(log_d);
    matrix[P, P] U = identity_matrix(P);
    int used = 0;
    for (j in 1:P - 1) {
      U[j + 1:P, j] = lower_U[used + 1:used + P - j];
      used += P - j;
    }
    return diag_post_multiply(U, exp(log_d));
  }

  vector white_rng(int size) {
    return to_vector(normal_rng(zeros_vector(size), 1));
  }

  // (H, beta) by Matheron's rule: a prior draw, corrected by its residual. C is the covariance of H given beta.
  // The data observe H with an error of covariance `noise`; `noisy` is that observation plus a fresh error.
  tuple(vector, vector) latent_rng(matrix C, matrix X, matrix XX, vector noisy, matrix noise) {
    vector[cols(X)] beta = 10 * white_rng(cols(X));
    vector[rows(X)] H = X * beta + cholesky_decompose(C) * white_rng(rows(X));
    vector[rows(X)] alpha = mdivide_left_spd(C + XX + noise, noisy - H);
    return (H + (C + XX) * alpha, beta + 100 * (X' * alpha));
  }
}
data {
  int N;
  int P;
  matrix[N, P] Y;
  matrix[N, 6] X;
  matrix[N, N] D;
  matrix[P, P] M;
  real lag;
}
transformed data {
  int n = N + 1;
  real nu = P + 2;
  matrix[N, P] Y_white = Y / M';
  matrix[N, N] XX = 100 * tcrossprod(X);
  matrix[N, N] G = add_diag(tcrossprod(Y), 1);
  matrix[n, n] D_n = border(D), XX_n = border(XX), G_n = border(G), I_n = identity_matrix(n);
}
