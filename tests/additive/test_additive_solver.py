"""The fits and the evidence, beside a design that is written out and a general optimizer."""

from itertools import combinations

import numpy as np
import pytest
from scipy import optimize, special, stats

from rashowidgets.additive.search.candidates import CandidateTerms
from rashowidgets.additive.search.stepwise import Rules, Sweep, TermSelection
from rashowidgets.additive.solver.constraints import Infeasible, least_distance, monotone_bounds
from rashowidgets.additive.solver.design import TermDesign
from rashowidgets.additive.solver.fitting import TermPool, null_fit
from rashowidgets.additive.solver.sample import AdditiveSample
from rashowidgets.additive.solver.terms import coarse_term, pair_term
from rashowidgets.solvers.glm.families import Gaussian, Poisson, for_classes
from rashowidgets.table import Table

FAMILIES = {"two": for_classes(2), "three": for_classes(3), "gaussian": Gaussian()}
FAMILIES["poisson"] = Poisson()


def hats(knots, cells):
    unit = np.eye(len(knots.points))
    if knots.is_categorical:
        present = cells[:, None] == knots.points
    else:
        present = np.column_stack([np.interp(cells, knots.points, one) for one in unit])
    present = np.nan_to_num(present.astype(float))
    return np.column_stack([present, np.isnan(cells), ~np.isnan(cells) & ~present.any(axis=1)])


def written_out(term, values):
    parts = [hats(knots, values[:, knots.column]) for knots in term.knots]
    slots = parts[0] if len(parts) == 1 else np.einsum("ra,rb->rab", *parts)
    return slots.reshape(len(values), -1) @ term.basis


def problem(loans, targets, kind, n_rows=300):
    rng = np.random.default_rng(0)
    task = "classification" if kind in ("two", "three") else "regression"
    extra = {"offset": rng.normal(size=n_rows) / 3} if kind == "poisson" else {}
    weights = rng.uniform(0.5, 2, n_rows)
    X, y = loans[0][:n_rows], targets[kind][:n_rows]
    table = Table.from_data(X, y, task, sample_weight=weights, **extra)
    sample = AdditiveSample.of(table, FAMILIES[kind])
    sides = [
        coarse_term(table.schema.variables[c], c, table.values[:, c], weights, 3) for c in (0, 2)
    ]
    return sample, CandidateTerms(table.schema, sample, n_rows).mains, pair_term(*sides)


@pytest.mark.parametrize(
    ("kind", "monotone"),
    [*((kind, {}) for kind in FAMILIES), ("two", {0: -1, 1: 1}), ("gaussian", {0: 1})],
)
def test_a_fit_is_the_optimum_of_a_plain_penalized_solver(loans, targets, kind, monotone):
    sample, mains, pair = problem(loans, targets, kind)
    rng, terms = np.random.default_rng(1), [*mains[:3], *[pair] * (not monotone)]
    priors = {term: rng.uniform(0.02, 0.3, term.size) for term in terms}
    pool = TermPool(sample, [*mains, pair], null_fit(sample), 1.0)
    fit = pool.fit(priors, monotone_bounds(priors, monotone), tolerance=1e-9)

    design = np.column_stack(
        [np.ones(len(sample)), *(written_out(t, sample.values) for t in terms)]
    )
    precision = np.concatenate([[0], *(1 / own for own in priors.values())])

    def objective(flat):
        coefficients = flat.reshape(len(sample.y), -1)
        eta = coefficients @ design.T + sample.offset
        cumulant, mean = {
            "two": lambda: (np.logaddexp(0, eta), special.expit(eta)),
            "three": lambda: (special.logsumexp(eta, axis=0), special.softmax(eta, axis=0)),
            "gaussian": lambda: (eta**2 / 2, eta),
            "poisson": lambda: (np.exp(eta), np.exp(eta)),
        }[kind]()
        loss = (cumulant.ravel() - (sample.y * eta).sum(axis=0)) @ sample.weights
        slope = ((mean - sample.y) * sample.weights) @ design + precision * coefficients
        return (loss + (precision * coefficients**2).sum() / 2) / 100, slope.ravel() / 100

    rules, starts = [], 1 + np.cumsum([0, *(term.size for term in terms)])
    for column, sign in monotone.items():
        rows = np.zeros((terms[column].knots[0].missing - 1, design.shape[1]))
        rows[:, starts[column] : starts[column + 1]] = np.diff(terms[column].basis[:-2], axis=0)
        rules.append(optimize.LinearConstraint(sign * rows, 0))
    start = np.zeros(len(sample.y) * design.shape[1])
    options = {"ftol": 1e-15, "maxiter": 500}
    plain = optimize.minimize(
        objective, start, jac=True, method="SLSQP", constraints=rules, options=options
    )
    expected = plain.x.reshape(len(sample.y), -1) @ design.T + sample.offset
    np.testing.assert_allclose(
        sample.family.mean(fit.predictor), sample.family.mean(expected), atol=2e-4
    )


def test_both_ways_to_the_gram_matrix_are_the_plain_product(loans, targets):
    sample, mains, pair = problem(loans, targets, "two")
    design = TermDesign(sample, [*mains, pair])
    plain = np.column_stack(
        [np.ones(300), *(written_out(t, sample.values) for t in [*mains, pair])]
    )
    expected = (plain.T * sample.weights) @ plain
    np.testing.assert_allclose(design.gram(sample.weights[None])[0], expected, atol=1e-3)
    np.testing.assert_allclose(design._scattered_gram(sample.weights), expected, atol=1e-3)


def evidence(sample, priors):
    """Twice the log density of y, with the coefficients integrated out."""
    covariance = np.diag(3 / sample.weights) + 1e5
    for term, variances in priors.items():
        design = written_out(term, sample.values)
        covariance += (design * variances) @ design.T
    return 2 * stats.multivariate_normal(cov=covariance).logpdf(sample.y[0])


def test_gains_and_the_choice_agree_with_the_evidence_of_every_subset(loans, targets):
    sample, mains, _ = problem(loans, targets, "gaussian", n_rows=100)
    sweep = Sweep(TermPool(sample, mains, null_fit(sample), 3.0), {}, 100.0)
    chosen = dict(TermSelection(sweep, Rules(6, 0, frozenset(), 2.0, 0.0), mains).run())
    tuned = {term: chosen.get(term, sweep.judge(term)[2]) for term in mains}

    def merit(terms):
        bends = sum(0 < term.n_own < np.count_nonzero(tuned[term]) for term in terms)
        return evidence(sample, {term: tuned[term] for term in terms}) - 2 * (len(terms) + bends)

    merits = {frozenset(s): merit(s) for size in range(7) for s in combinations(mains, size)}
    assert len(chosen) >= 2
    assert merits[frozenset(chosen)] >= max(merits.values()) - 0.5
    for term in mains:
        gain = merits[frozenset({*chosen, term})] - merits[frozenset(chosen) - {term}] + 2
        assert sweep.judge(term)[term not in chosen] == pytest.approx(gain, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_least_distance(seed):
    rng = np.random.default_rng(seed)
    rows, least = rng.normal(size=(4, 6)), rng.normal(size=4)
    rule = optimize.LinearConstraint(rows, least)
    plain = optimize.minimize(lambda x: x @ x, np.zeros(6), constraints=rule, tol=1e-12)
    np.testing.assert_allclose(least_distance(rows, least), plain.x, atol=1e-5)
    with pytest.raises(Infeasible):
        least_distance(np.vstack([rows, -rows[:1]]), np.append(least, 1 - least[0]))
