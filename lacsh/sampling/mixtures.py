"""Fitting a mixture of Student-t pieces to warm-up draws, to propose from. Its last coordinate is log phi."""

import numpy as np

MOST_PIECES, DRAWS_PER_PIECE = 6, 100
EM_STEPS = 8
PRIOR_DRAWS = 10  # a chain that stood still would give a piece of no width, so each is shrunk to the others'
LEAST_VARIANCE = 1e-4
T_SCALE = 0.95  # of a fitted covariance, because a t is wider than its scale
# The warm-up sees too little of the tails, above all of the plateaus at the last coordinate's two ends.
TAIL_SHARE = 0.025  # of the proposals, for a piece at each end and one over all the draws
TAIL_WIDTH, TAIL_LENGTH = 1.3, 5  # an end's variance, across and along that coordinate, to its fitted piece's
WIDE_SHARE = 0.015  # for a piece that reaches across the priors, to find distant plateaus
WIDE_VARIANCE = 50  # half of the usual priors'
FAR_UP, FAR_DOWN = 1.5, -5  # its centre: as sigma2_H vanishes (in logs), the first coordinate grows (in sds)


def fit_mixture(x: np.ndarray, wide_share: float = WIDE_SHARE) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weights, centres and scales of the pieces, for draws in rows. There are always as many."""
    size, middle = x.shape[1], x.mean(axis=0)
    x = x - middle
    overall = x.T @ x / len(x) + LEAST_VARIANCE * np.eye(size)
    spread = np.diagonal(overall)
    totals, centres, scales = _em(x, overall)

    ends = [centres[:, -1].argmin(), centres[:, -1].argmax()]
    tails = TAIL_WIDTH * scales[ends]
    tails[:, -1, :-1] = tails[:, :-1, -1] = 0
    tails[:, -1, -1] = TAIL_LENGTH * scales[ends, -1, -1] + spread[-1] / 2
    tail_centres = centres[ends]
    tail_centres[:, -1] += np.sqrt(tails[:, -1, -1]) * [-0.5, 0.5]
    wide = np.diag([spread[0], *np.maximum(2 * spread[1:], WIDE_VARIANCE)])
    far = np.array([FAR_UP * np.sqrt(spread[0]), FAR_DOWN, -middle[-1]])[:size]

    fitted = (1 - 3 * TAIL_SHARE - wide_share) * totals / totals.sum()
    unused = MOST_PIECES - len(totals)
    return (
        np.concatenate([fitted, np.zeros(unused), [TAIL_SHARE] * 3, [wide_share]]),
        np.concatenate([centres, np.zeros((unused + 1, size)), tail_centres, [far]]) + middle,
        np.concatenate([T_SCALE * scales, np.tile(2 * overall, (unused + 1, 1, 1)), tails, [wide]]),
    )


def _em(x: np.ndarray, overall: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The draws, mean and covariance of each normal piece, starting from slices of the widest coordinate."""
    length, size = x.shape
    count = int(np.clip(length // DRAWS_PER_PIECE, 1, MOST_PIECES))
    position = x[:, np.diagonal(overall).argmax()].argsort().argsort()
    shares = (position * count // length == np.arange(count)[:, None]).astype(float)
    products = (x[:, :, None] * x[:, None, :]).reshape(length, -1)
    typical = overall / 4
    for _ in range(EM_STEPS):
        totals = shares.sum(axis=1) + 1e-9
        centres = shares @ x / totals[:, None]
        scatter = (shares @ products).reshape(count, size, size)
        scatter -= totals[:, None, None] * centres[:, :, None] * centres[:, None, :]
        scales = (scatter + PRIOR_DRAWS * typical) / (totals + PRIOR_DRAWS)[:, None, None]
        precisions = np.linalg.inv(scales)
        typical = np.linalg.inv(np.tensordot(totals / length, precisions, 1)) + LEAST_VARIANCE * np.eye(size)
        pull = (precisions @ centres[:, :, None])[..., 0]
        offset = np.log(totals) + (np.linalg.slogdet(precisions)[1] - (pull * centres).sum(axis=1)) / 2
        log_shares = offset[:, None] + pull @ x.T - precisions.reshape(count, -1) @ products.T / 2
        shares = np.exp(log_shares - log_shares.max(axis=0))
        shares /= shares.sum(axis=0)
    return totals, centres, scales
