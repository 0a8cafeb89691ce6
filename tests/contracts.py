"""What every set of models and every search must do. Subclass these beside each one's tests."""

import pickle
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import rashowidgets as rw
from rashowidgets.models.losses import squared_errors


class ModelSetContract:
    """Give a ``fitted`` fixture: (a set of 5 to 2,000 models, a raw DataFrame of new rows)."""

    rise_tolerance = 1e-9

    def test_lists_its_models_best_first(self, fitted):
        models, _ = fitted
        frame, listed = models.to_frame(), list(models)
        assert type(models.count) is int
        assert models.count == len(frame) == len(listed) >= 5
        assert (frame[models.origin.ranked_by].diff().dropna() >= -1e-12).all()
        assert [m.variables for m in listed] == frame["variables"].tolist()
        assert [m.size for m in listed] == frame["size"].tolist()
        np.testing.assert_allclose([m.error for m in listed], frame["error"])

    def test_indexes_and_slices(self, fitted):
        models, X = fitted
        everything = models.predictions(X)
        np.testing.assert_array_equal(models[1:4].predictions(X), everything[1:4])
        np.testing.assert_array_equal(models[-1].predict(X), everything[-1])
        assert models[: 10**30].count == models.count
        with pytest.raises(IndexError):
            models[models.count]

    def test_a_model_needs_only_its_own_variables(self, fitted):
        models, X = fitted
        own = list(models[0].variables)[::-1]
        np.testing.assert_array_equal(models[0].predict(X[own]), models[0].predict(X))
        with pytest.raises(ValueError, match=str(own[0])):
            models[0].predict(X.drop(columns=own[0]))

    def test_votes_or_mean_come_from_all_predictions(self, fitted):
        models, X = fitted
        X = X.set_axis([f"row {i}" for i in range(len(X))])
        predictions = models.predictions(X)
        if models.schema.classes is None:
            np.testing.assert_allclose(models.predict(X), predictions.mean(axis=0))
            return
        votes = models.votes(X)
        assert votes.index.equals(X.index)
        for label in models.schema.classes:
            np.testing.assert_allclose(votes[label], (predictions == label).mean(axis=0))
            assert models.possible(X)[label].tolist() == (predictions == label).any(axis=0).tolist()
        if models[0].has_probabilities:
            np.testing.assert_allclose(models[0].predict_proba(X).sum(axis=1), 1)

    def test_largest_disagreement(self, fitted):
        models, X = fitted
        reference, predictions = models[0].decide(models.schema.rows(X)), models.predictions(X)
        count, rival = models.largest_disagreement(X, reference)
        assert count == (predictions != predictions[0]).sum(axis=1).max()
        assert count == (rival.predict(X) != predictions[0]).sum()

    def test_least_tolerances(self, fitted):
        models, X = fitted
        if models.schema.classes is None:
            with pytest.raises(TypeError, match="Regression"):
                models.least_tolerances(X)
            return
        merits, predictions = models.to_frame()[models.origin.ranked_by], models.predictions(X)
        tolerances = (merits - merits.min()).to_numpy()[:, None]
        for label, least in models.least_tolerances(X).items():
            expected = np.where(predictions == label, tolerances, np.inf).min(axis=0)
            np.testing.assert_allclose(least, expected, atol=1e-12)

    def test_swapping_a_column_is_deciding_on_the_changed_rows(self, fitted):
        models, X = fitted
        rows, twice = models.schema.rows(X), models.schema.rows(pd.concat([X, X]))
        donors = np.random.default_rng(0).integers(len(X), size=len(twice))
        for model in models.sample(5):
            cells = {c: X[models.schema.names[c]].iloc[donors] for c in model.columns}
            swapped = {column: twice.replace(column, own) for column, own in cells.items()}
            for column, decided in zip(cells, model.decide_swapped(rows, swapped), strict=True):
                np.testing.assert_allclose(decided, model.decide(swapped[column]), atol=1e-9)
            if model.has_probabilities:
                truth = donors[: len(X)] % len(models.schema.classes)
                before = squared_errors(model.scores(rows), truth)
                for column, rises in zip(
                    cells, model.brier_rises(rows, swapped, truth), strict=True
                ):
                    after = squared_errors(model.scores(swapped[column]), np.tile(truth, 2))
                    np.testing.assert_allclose(
                        rises, after.reshape(2, -1).mean(0) - before, atol=self.rise_tolerance
                    )

    def test_filters(self, fitted):
        models, _ = fitted
        frame = models.to_frame()
        names = list(models.variable_counts())
        size, error = int(frame["size"].median()), frame["error"].iloc[len(frame) // 2]
        uses = {name: frame["variables"].map(lambda v, name=name: name in v) for name in names}
        for conditions, expected in [
            ({"uses": names[:2]}, uses[names[0]] & uses[names[1]]),
            ({"avoids": names[-2:]}, ~uses[names[-1]] & ~uses[names[-2]]),
            ({"max_size": size, "uses": names[:1]}, (frame["size"] <= size) & uses[names[0]]),
            ({"max_error": error}, frame["error"] <= error + 1e-13),
            (
                {"min_size": size, "min_error": error},
                (frame["size"] >= size) & (frame["error"] >= error - 1e-13),
            ),
        ]:
            found = models.filter(**conditions).to_frame()["variables"]
            assert Counter(found) == Counter(frame["variables"][expected]), conditions
        with pytest.raises(ValueError, match="no such thing"):
            models.filter(uses=["no such thing"])

    def test_an_empty_subset_is_usable(self, fitted):
        models, X = fitted
        empty = models.filter(max_size=-1)
        assert empty.count == 0
        assert {"variables", "size", "error"} <= set(empty.to_frame())
        assert len(empty.network()) == 0
        with pytest.raises(ValueError, match="empty"):
            empty.predict(X)

    def test_tolerance(self, fitted):
        models, _ = fitted
        curve = models.size_curve()
        assert curve["count"].iloc[-1] == models.count
        for tolerance, count in curve[["tolerance", "count"]].iloc[:5].itertuples(index=False):
            assert models.within(tolerance).count == count

    def test_unique_keeps_the_best_of_each_pattern(self, fitted):
        models, X = fitted
        X, merit = X.iloc[:12], models.origin.ranked_by
        first = ~pd.DataFrame(models.predictions(X)).duplicated()
        unique = models.unique(X, k=4)
        assert not pd.DataFrame(unique.predictions(X)).duplicated().any()
        np.testing.assert_allclose(unique.to_frame()[merit], models.to_frame()[merit][first][:4])

    def test_counts_and_network(self, fitted):
        models, _ = fitted
        sets, graph = models.to_frame()["variables"], models.network()
        assert dict(graph.nodes(data="count")) == Counter(name for names in sets for name in names)
        pairs = Counter(frozenset(pair) for names in sets for pair in combinations(names, 2))
        assert {frozenset((a, b)): n for a, b, n in graph.edges(data="count")} == pairs
        by_size = models.error_counts().groupby("size")["count"].sum()
        assert by_size.to_dict() == Counter(models.to_frame()["size"])

    def test_samples_are_seeded(self, fitted):
        models, _ = fitted
        assert models.sample(3, random_state=1).count == 3
        pd.testing.assert_frame_equal(
            models.sample(3, 1).to_frame(), models.sample(3, 1).to_frame()
        )

    def test_pickles(self, fitted):
        models, X = fitted
        copy = pickle.loads(pickle.dumps(models))
        assert copy.count == models.count
        np.testing.assert_array_equal(copy.predictions(X), models.predictions(X))


class SearchContract:
    """The tables that users bring. Give a ``search`` fixture: unfitted, with quick settings."""

    many_classes = True

    @pytest.fixture
    def X(self):
        values = np.random.default_rng(0).normal(size=(120, 4))
        return pd.DataFrame(values, columns=["signal", "a", "b", "c"])

    @pytest.fixture
    def y(self, search, X):
        quantity = X["signal"] + np.random.default_rng(1).normal(scale=0.2, size=len(X))
        return (quantity > 0).astype(int) if is_classifier(search) else quantity

    @staticmethod
    def assert_finds(search, X, y, name="signal"):
        search.fit(X, y)
        assert name in search.models_[0].variables
        assert search.score(X, y) > 0.8

    def test_scikit_learn_conventions(self, search):
        results = check_estimator(search, on_skip=None, on_fail=None)
        assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []

    @staticmethod
    def error_of_first_row(search, X, y):
        """What the first row of ``validate`` is about, measured as a scikit-learn scorer."""
        predicted = search.predict_proba(X)[:, 1] if is_classifier(search) else search.predict(X)
        return np.mean((predicted - y) ** 2)

    def test_validate_equals_cross_val_score(self, search, X, y):
        errors = cross_val_score(search, X, y, cv=KFold(2), scoring=self.error_of_first_row)
        validated = search.fit(X, y).validate(cv=KFold(2))
        assert validated.columns[0] in ("model", "size")
        assert validated["error"][0] == pytest.approx(errors.mean())
        assert 0 < validated["error_se"][0] < validated["error"][0]
        assert validated["beats_baseline"].all()

    def test_containers(self, search, X, y):
        expected = clone(search).fit(X, y).predict(X)
        for table in (X.to_numpy(), X.to_numpy().tolist(), pl.from_pandas(X)):
            np.testing.assert_allclose(search.fit(table, y.tolist()).predict(table), expected)

    def test_one_column(self, search, X, y):
        self.assert_finds(search, X[["signal"]], y)

    def test_result_does_not_depend_on_n_jobs(self, search, X, y):
        one, two = (clone(search).set_params(n_jobs=n).fit(X, y).models_[:50] for n in (1, 2))
        pd.testing.assert_frame_equal(one.to_frame(), two.to_frame(), check_exact=True)

    def test_column_types_and_missing_cells(self, search, X, y):
        X = X.assign(
            signal=X["signal"].astype("Float64").mask(X.index % 25 == 0),
            a=pd.cut(X["a"], 3, labels=["low", "mid", "high"]),
            b=(X["b"] > 0).astype("boolean").mask(X.index % 9 == 0),
            c=pd.Timestamp("2024-01-01") + pd.to_timedelta(X["c"] * 50, unit="D"),
            d=pd.Series(["x", "y", None] * 40, dtype="string[pyarrow]"),
        )
        self.assert_finds(search, X, y)

    def test_a_category_is_one_variable_and_may_be_unseen(self, search, X, y):
        X["signal"] = pd.qcut(X["signal"], 6, labels=list("fbdace")).astype(str)
        self.assert_finds(search, X, y)
        assert pd.notna(search.predict(X.assign(signal="new"))).all()

    def test_numbers_typed_as_text(self, search, X, y):
        clean = X.assign(signal=X["signal"].round(2).mask(X.index == 3))
        typed = clean["signal"].map(lambda v: "n/a" if np.isnan(v) else f" {v}".replace(".", ","))
        expected = clone(search).fit(clean, y).predict(clean)
        X["signal"] = typed
        np.testing.assert_allclose(search.fit(X, y).predict(X), expected)

    def test_useless_columns_are_left_out_with_one_notice(self, search, X, y):
        X = X.assign(n=range(120), who=[f"p{i}" for i in range(120)], same=1, none=np.nan)
        with pytest.warns(rw.Notice) as notices:
            self.assert_finds(search, X, y)
        (message,) = [str(n.message) for n in notices if "Left out" in str(n.message)]
        assert all(repr(name) in message for name in ("n", "who", "same", "none"))

    @pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e10, 0), (1, 1e9)])
    def test_scales_and_offsets(self, search, X, y, scale, offset):
        self.assert_finds(search, X * scale + offset, y)

    def test_duplicate_columns(self, search, X, y):
        X = X.assign(copy=X["signal"], other=X["a"])
        assert search.fit(X, y).score(X, y) > 0.8

    @pytest.mark.parametrize("name", [7, "größe", "x" * 200, "<b>x</b>"], ids=range(4))
    def test_names_come_back_as_given(self, search, X, y, name):
        self.assert_finds(search, X.rename(columns={"signal": name}), y, name)

    def test_rows_are_addressed_by_position(self, search, X, y):
        index = ["b", "a", "a"] * 40
        self.assert_finds(search, X.set_axis(index), y.set_axis(index))

    def test_missing_targets_are_left_out(self, search, X, y):
        expected = clone(search).fit(X[5:], y[5:]).predict(X)
        with pytest.warns(rw.Notice, match="5 rows"):
            search.fit(X, y.mask(y.index < 5))
        np.testing.assert_allclose(search.predict(X), expected)

    def test_predict_matches_columns_by_name(self, search, X, y):
        expected = search.fit(X, y).predict(X)
        np.testing.assert_array_equal(search.predict(X.iloc[:, ::-1].assign(extra="x")), expected)
        with pytest.raises(ValueError, match="signal"):
            search.predict(X.drop(columns="signal"))

    def test_refusals_name_the_cause(self, search, X, y):
        for bad_X, bad_y, cause in [
            (X.assign(b=X["b"].mask(X.index == 2, np.inf)), y, "'b'.*infinite"),
            (X.set_axis(["signal", "a", "a", "c"], axis=1), y, "Duplicate.*'a'"),
            (X[:0], y[:0], "no rows"),
            (X, y[::-1], r"y\.loc\[X\.index\].*to_numpy"),
        ]:
            with pytest.raises(ValueError, match=cause):
                search.fit(bad_X, bad_y)


class ClassifierContract(SearchContract):
    @pytest.mark.parametrize(
        ("labels", "dtype"),
        [(("no", "yes"), None), ((False, True), None), ((-1, 1), None), (("z", "a"), "category")],
    )
    def test_labels_keep_their_type(self, search, X, y, labels, dtype):
        y = pd.Series([labels[code] for code in y], dtype=dtype)
        self.assert_finds(search, X, y)
        assert {type(label) for label in search.predict(X).tolist()} == {type(labels[0])}

    def test_three_classes(self, search, X):
        y = pd.qcut(X["signal"], 3, labels=["low", "mid", "high"]).astype(str)
        if self.many_classes:
            self.assert_finds(search, X, y)
        else:
            with pytest.raises(ValueError, match=r"(?i)two classes|binary"):
                search.fit(X, y)

    def test_one_class_and_continuous_targets_are_refused(self, search, X):
        with pytest.raises(ValueError, match="one class"):
            search.fit(X, ["a"] * len(X))
        with pytest.raises(ValueError, match="Regressor"):
            search.fit(X, X["a"])

    def test_perfect_separation_is_finite_and_repeatable(self, search, X):
        y = X["signal"] > 0
        first, second = (clone(search).fit(X, y).models_[:50].to_frame() for _ in range(2))
        assert np.isfinite(first["error"]).all()
        pd.testing.assert_frame_equal(first, second)
