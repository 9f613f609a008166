"""The LACSH model in NumPyro, PyMC with nutpie, and Stan, each tuned as far as we could take it.

The peers use the paper's priors and fix the propensity score at its least-squares fit, so they are spared
the cost of cutting feedback. The model comes in three forms:

- direct: as printed in the paper, and as a typical user would write it (Stan only);
- expert: H and beta integrated out;
- collapsed: Sigma_Y too, but for one variance.

Each `with_*` module has one function, `sample(folder, tuning) -> Run`. `rank_file.py` stands apart: it is the
whole job from a file to ranks.
"""
