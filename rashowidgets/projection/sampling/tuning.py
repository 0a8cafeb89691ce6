"""Laying out the data for the chains, and fitting their proposals to the posterior."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from rashowidgets.projection.linalg import fewer_rows, row_blocks
from rashowidgets.projection.sampling.chain import INTERCEPT_SCALE, Data, Tuning
from rashowidgets.runtime.job import current_job
from rashowidgets.solvers.glm.families import Univariate
from rashowidgets.solvers.glm.start import starting_intercepts
from rashowidgets.solvers.simd.padding import pad
from rashowidgets.solvers.simd.vectors import WIDTH

_RARE_KURTOSIS = 10
_SPARSE_SHARE = 0.2
_MOST_STEPS = 16
_TWIN_CORRELATION = 0.6
_MOST_TERMS_WITH_TWINS = 100
# A term sleeps below this share of its standard error, as long as some hundred stay awake.
_SLEEP_SCALE, _FEWEST_AWAKE, _LOWEST_SLEEP_LEVEL = 0.25, 100, 2.0


def lay_out(
    family: Univariate, x: np.ndarray, y: np.ndarray, tau0: float, weights: np.ndarray | None
) -> Data:
    n_rows, n_terms = x.shape
    n_effective = max(2.0, float(n_rows if weights is None else weights.sum()))
    usual, is_rare, is_sparse = np.zeros(n_terms), *np.zeros((2, n_terms), dtype=bool)
    if family.is_gaussian:  # a rotation leaves the likelihood as it is, in few rows
        rotated = fewer_rows(np.column_stack([x, y]), weights)
        x, y, weights = rotated[:, :-1], rotated[:, -1], None
    else:
        for part in row_blocks(n_terms, n_rows):
            some, middle = x[:, part], np.median(x[:, part], axis=0)
            unusual = (some != middle).mean(axis=0)
            is_sparse[part] = (unusual > 0) & (unusual <= _SPARSE_SHARE)
            squares = some * some  # a rare level is not scaled up to unit variance
            is_rare[part] = (squares**2).mean(axis=0) > _RARE_KURTOSIS * squares.mean(axis=0) ** 2
            usual[part] = middle * (is_sparse[part] | is_rare[part])
    columns = pad(x.T)
    columns[:, : len(x)] -= usual[:, None]
    terms, rows = np.nonzero((columns != 0) & is_sparse[:, None])
    return Data(
        *(family.code, n_effective, float(tau0), columns, pad(y)),
        *(pad(np.ones(len(y)) if weights is None else weights), weights is not None),
        *(usual, is_rare, np.searchsorted(terms, np.arange(n_terms + 1))),
        *(rows.astype(np.uint32), columns[terms, rows]),
    )


def ridge_fit(
    family: Univariate, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """A start near the posterior, from which the Newton steps of the proposals can be trusted."""
    start = np.zeros(x.shape[1])
    if family.is_gaussian:
        return start
    start[:1] = starting_intercepts(family, y, weights)
    weights = np.ones(len(y)) if weights is None else weights
    penalty = np.r_[INTERCEPT_SCALE**-2, np.full(len(start) - 1, max(1, len(start) / 10))]
    bend = weights.sum() * family.variance(family.mean(start[:1]))[0]

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        predictor = x @ coefficients
        value = (weights * family.cumulant(predictor)).sum() - weights * y @ predictor
        slopes = weights * (family.mean(predictor) - y) @ x + penalty * coefficients
        return (value + 0.5 * penalty @ coefficients**2) / bend, slopes / bend

    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x


def tune(family: Univariate, data: Data, draws: np.ndarray, tau: float) -> Tuning:
    """Fit the proposals to a few draws x (coefficients, sigma). Step lengths are first guesses."""
    x, n_terms = data.x, len(data.x)
    coefficients, noise = draws[:, :-1], draws[:, -1:] ** 2
    weights, slopes = np.empty(len(data.y)), np.zeros(coefficients.shape)
    for rows in row_blocks(len(weights), len(draws), 2**18):
        means = family.mean(coefficients @ x[:, rows] + (coefficients @ data.usual)[:, None])
        weights[rows] = family.variance(means).mean(axis=0) * data.weights[rows]
        slopes += (data.y[rows] - means) * data.weights[rows] @ x[:, rows].T
    curvature = np.einsum("ij,ij,j->i", x, x, weights)
    gram, root = _joint_curvature(data, weights)

    # Roughly, each term's chance of a detectable effect, given the others in each draw.
    information = curvature / noise + 1
    pulls = slopes / noise + information * coefficients
    squares = pulls * pulls / information
    odds = 0.5 * squares + np.log(tau * np.sqrt(information) / (1 + squares))
    chances = expit(odds).mean(axis=0)

    level = min(_SLEEP_SCALE / (tau * np.sqrt(np.median(information))), n_terms / _FEWEST_AWAKE)
    level *= level >= _LOWEST_SLEEP_LEVEL
    visits = np.minimum(0.8 / max(level, 0.8) + 4 * chances, 0.99)
    hazards = np.r_[np.cumsum(-np.log1p(-visits)), np.full(WIDTH, np.inf)]
    likeliest = 1 + np.argsort(-chances[1:], kind="stable")[:_MOST_TERMS_WITH_TWINS]
    twins = _find_twins(gram, root, likeliest)
    return Tuning(1, 0.5, float(level), gram, root, curvature, twins, visits, hazards)


def adapt_steps(old: Tuning, new: Tuning, moved: float, stretched: float) -> Tuning:
    """Carry over the lengths of steps, corrected by the shares of them that were accepted."""
    n_steps = old.n_steps
    if moved < 0.65:
        n_steps = min(_MOST_STEPS, n_steps + 1 + n_steps // 2)
    elif moved > 0.9:
        n_steps = max(1, n_steps - 1)
    return new._replace(n_steps=n_steps, stride=old.stride * np.exp(2.5 * (stretched - 0.33)))


def _joint_curvature(data: Data, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Tuning.gram` and `Tuning.root`."""
    n_terms, empty = len(data.x), np.empty((0, 0))

    def root(rows: slice) -> np.ndarray:
        return (data.x[:, rows] + data.usual[:, None]) * np.sqrt(weights[rows])

    if n_terms > 3 * len(weights):
        return empty, pad(root(slice(None)))
    gram = np.zeros((n_terms, n_terms))
    for part in map(root, row_blocks(len(weights), n_terms, 2**22)):
        current_job().check()
        gram += part @ part.T
    return gram, empty


def _find_twins(gram: np.ndarray, root: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Each of these with the two that it correlates with most, if closely, and the sign of that."""
    lengths = np.sqrt(gram.diagonal() if len(gram) else np.vecdot(root, root)) + 1e-100
    found = [np.empty((0, 3), dtype=np.int64)]
    for part in row_blocks(len(terms), len(lengths), 2**20):
        some = terms[part]
        products = gram[some] if len(gram) else root[some] @ root.T
        strengths, own = np.abs(products) / lengths, np.arange(len(some))
        strengths[own, some] = strengths[:, 0] = 0
        for _ in range(2):
            best = strengths.argmax(axis=1)
            signs = np.where(products[own, best] < 0, -1, 1)
            pairs = np.column_stack([np.minimum(some, best), np.maximum(some, best), signs])
            found.append(pairs[strengths[own, best] > _TWIN_CORRELATION * lengths[some]])
            strengths[own, best] = 0
    return np.ascontiguousarray(np.unique(np.concatenate(found), axis=0))
