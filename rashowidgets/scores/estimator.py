"""The scikit-learn estimator."""

import math
import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self

from rashowidgets.models import Origin
from rashowidgets.models.origin import refit_with
from rashowidgets.models.score import RiskScore
from rashowidgets.models.search import ENDINGS, SearchClassifier, run_until_stopped
from rashowidgets.models.settings import read_epsilon, read_monotone
from rashowidgets.runtime.blas import one_blas_thread
from rashowidgets.runtime.checks import read_seed, require_count
from rashowidgets.runtime.job import Job, Reason
from rashowidgets.runtime.notices import LimitError, notify, plural
from rashowidgets.scores.beam import SWAP_ROUNDS, Beam
from rashowidgets.scores.pool import RoundedScore, choose_pool
from rashowidgets.scores.problem import ScoreProblem
from rashowidgets.scores.rules import choose_rules, rule_signs
from rashowidgets.scores.score_set import ScoreSet
from rashowidgets.table import Schema, Table

MAX_SIZE, MAX_POINTS, MAX_CUTS, MAX_MODELS = 10, 100, 255, 10_000
NOT_EXHAUSTIVE = "The search is not exhaustive: other scores may be as good."


class RiskScoreClassifier(SearchClassifier):
    """A varied pool of risk scores for two classes.

    A score is a few yes-or-no rules with small whole points, and a table from their total to the
    probability of the second class. The search is not exhaustive. ``predict_proba`` is the mean
    over the pool.

    Parameters
    ----------
    max_size : int
        The most rules in a score, up to 10.
    max_points : int
        The most points that a rule adds or takes away, up to 100.
    monotone : dict, optional
        For some variables, 1 if the risk may only rise with them, or -1 if it may only fall.
    keep : list
        Variables on which every score has a rule.
    cuts : dict, optional
        The only thresholds for some variables, as in ``{"age": [40, 65]}``.
    n_cuts : int, optional
        The most thresholds to try for any other number. By default 3 to 19, to suit the table.
    epsilon : float, optional
        How far a score's log loss may lie above the best. By default, 5% of the best loss or its
        standard error, or what admits 30 scores; but at most 30% of what the best gains over none.
    max_models : int
        The most scores in the pool, up to 10,000.
    time_limit : float, optional
        Seconds after which ``fit`` keeps the scores that it has.
    random_state : int
        Draws the folds of `validate`. The search itself has no randomness.
    n_jobs : int
        Threads; -1 for all cores.

    Attributes
    ----------
    models_ : ScoreSet
        The scores, by rising log loss on the training rows.
    epsilon_ : float
        The value used.
    rules_ : Splits
        The rules that the scores chose from.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_credit()
    >>> best = rw.RiskScoreClassifier(max_size=2).fit(X, y).models_[0]
    >>> best.points["variable"].tolist()
    ['Seniority', 'Records']
    >>> best.risks.columns.tolist()
    ['total', 'probability']
    """

    models_: ScoreSet
    _sends_folds = True

    def __init__(
        self,
        max_size: int = 5,
        max_points: int = 5,
        monotone: Mapping[Hashable, int] | None = None,
        *,
        keep: Iterable[Hashable] = (),
        cuts: Mapping[Hashable, Sequence[Any]] | None = None,
        n_cuts: int | None = None,
        epsilon: float | None = None,
        max_models: int = 500,
        time_limit: float | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.max_size = max_size
        self.max_points = max_points
        self.monotone = monotone
        self.keep = keep
        self.cuts = cuts
        self.n_cuts = n_cuts
        self.epsilon = epsilon
        self.max_models = max_models
        self.time_limit = time_limit
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Find the scores of a raw table.

        Parameters
        ----------
        X : DataFrame or array
            Numbers, categories, dates and missing cells, as they are.
        y : array or Series
            Each row's class, of two.
        groups : array-like, optional
            Rows that belong together, which `validate` keeps in one fold.
        sample_weight : array-like, optional
            How much each row counts. Small whole weights equal repeated rows.

        Returns
        -------
        self
            With the scores in ``models_``.
        """
        self._check_settings()
        table = self._read_table(X, y, groups, self.keep, sample_weight=sample_weight)
        kept = self._check_table(table)
        with Job() as job, one_blas_thread():
            started = time.monotonic()
            job.stage("Searching for scores", self.max_size + SWAP_ROUNDS)
            cuts = {} if self.cuts is None else self.cuts
            self.rules_, notes = choose_rules(table, self.n_cuts, cuts, kept)
            signs = rule_signs(table, self.rules_, read_monotone(self.monotone, table))
            problem = ScoreProblem(table, self.rules_, signs, kept)
            beam = Beam(problem, self.n_jobs)
            if reason := self._search(beam, time.monotonic() - started):
                notes.append(
                    f"The search {ENDINGS[reason]}, with scores of up to "
                    f"{plural(beam.size, 'rule')}."
                )
            pool = choose_pool(problem, beam.levels, self.max_points, self.epsilon, self.max_models)
        for note in notes:
            notify(note)
        origin = Origin(
            table,
            error_name="training log loss",
            size_name="rules",
            baseline_error=pool.baseline,
            notes=(*notes, NOT_EXHAUSTIVE),
            refit=refit_with(self, table.left_out),
        )
        models = [self._model(table.schema, score) for score in pool.scores]
        self.models_ = ScoreSet.from_models(origin, models)
        self.epsilon_ = pool.epsilon
        return self

    def _search(self, beam: Beam, spent: float) -> Reason | None:
        """Run the beam, and say why it stopped if it did so early."""
        # Without these sizes there is no score at all. The first of them also compiles.
        for _ in range(len(beam.problem.kept) or 1):
            beam.grow()
        left = None if self.time_limit is None else max(self.time_limit - spent, 0)
        return run_until_stopped(lambda: beam.finish(self.max_size), left)

    def _model(self, schema: Schema, score: RoundedScore) -> RiskScore:
        rules = [self.rules_[rule] for rule in score.rules]
        return RiskScore(schema, rules, score.points, score.intercept, score.slope, score.loss)

    def _check_settings(self) -> None:
        require_count("max_size", self.max_size, most=MAX_SIZE)
        require_count("max_points", self.max_points, most=MAX_POINTS)
        require_count("max_models", self.max_models, most=MAX_MODELS)
        if self.n_cuts is not None:
            require_count("n_cuts", self.n_cuts, most=MAX_CUTS)
        read_epsilon(self.epsilon, most=math.inf)
        read_seed(self.random_state)
        Job(self.time_limit)  # which refuses a bad one

    def _check_table(self, table: Table) -> list[int]:
        """Refuse what no score can do, and return the kept columns."""
        if len(self.classes_) > 2:
            raise LimitError(
                f"Only binary classification is supported: a risk score takes two classes, but y "
                f"has {len(self.classes_)}. Score one against the rest, as in y == "
                f"{self.classes_.tolist()[-1]!r}, or use RashomonTreeClassifier."
            )
        kept = list(dict.fromkeys(table.schema.columns(self.keep)))
        if len(kept) > self.max_size:
            raise ValueError(
                f"keep names {len(kept)} variables, which need more rules than "
                f"max_size={self.max_size}. Raise it, or keep fewer."
            )
        return kept

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
