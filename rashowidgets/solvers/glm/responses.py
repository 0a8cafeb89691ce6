"""Unpenalized generalized linear models of many responses on one design."""

import numpy as np

from rashowidgets.runtime.jit import entry_kernel
from rashowidgets.solvers.glm.families import Univariate
from rashowidgets.solvers.glm.newton import GlmObjective, Newton, empty_newton, minimize
from rashowidgets.solvers.lanes import Layout
from rashowidgets.solvers.simd.padding import pad
from rashowidgets.solvers.simd.vectors import lane, store


def fit_responses(
    design: np.ndarray,
    responses: np.ndarray,
    family: Univariate,
    start: np.ndarray | None = None,
    flag: np.ndarray | None = None,
    tolerance: float = 1e-9,
    weights: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit each column of ``responses``, which may be fractional, to about ``tolerance``.

    ``design`` is rows x terms, with the intercept's column if there is one. A term that depends on
    earlier ones stays at its ``start`` (terms x responses, or x 1; zero by default). ``flag`` is
    a job's. Returns the coefficients, terms x responses, and each response's summed loss.
    """
    (n_rows, n_terms), n_responses = design.shape, responses.shape[1]
    weights = np.ones(n_rows) if weights is None else weights
    layout = Layout(pad(np.zeros(n_rows)), pad(weights[None]), True)
    coefficients, losses = np.zeros((n_responses, n_terms)), np.empty(n_responses)
    if start is not None:
        coefficients[:] = start.T
    _fit_responses(
        pad(design.T),
        np.require(responses.T, np.float64, ["C", "W"]),
        layout,
        GlmObjective.of(family, tolerance=tolerance),
        empty_newton(n_terms, 1, len(layout.y), pooled=True),
        np.zeros(1, dtype=np.uint8) if flag is None else flag,
        coefficients,
        losses,
    )
    return coefficients.T, losses


@entry_kernel
def _fit_responses(
    design: np.ndarray,
    responses: np.ndarray,
    layout: Layout,
    objective: GlmObjective,
    work: Newton,
    flag: np.ndarray,
    coefficients: np.ndarray,
    losses: np.ndarray,
) -> None:
    n_terms = len(design)
    for index in range(len(responses)):
        for row in range(responses.shape[1]):
            layout.y[row] = responses[index, row]
        for term in range(n_terms):
            store(work.coefficients, (term, 0), coefficients[index, term])
        group, is_near = np.intp(0), np.bool_(False)
        loss, _ = minimize(
            design, n_terms, layout, group, objective, work, index > 0, is_near, flag
        )
        losses[index] = lane(loss, 0)
        for term in range(n_terms):
            coefficients[index, term] = work.coefficients[term, 0]
