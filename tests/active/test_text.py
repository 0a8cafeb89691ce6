import os
import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge

import rashowidgets as rw
from rashowidgets.active import EmbeddingError
from rashowidgets.active.committees import kernel
from rashowidgets.active.querying import pool
from rashowidgets.active.vectors import encoder, meaning
from rashowidgets.active.vectors.words import Tokens, text_columns
from rashowidgets.runtime.notices import Notice, muted
from tests.active.helpers import answer, in_memory, labeled

pytestmark = pytest.mark.filterwarnings("ignore:Left out of the models")

ENGLISH = "invoice refund", "crash freeze", "please hello today team account since again help"
SCRIPTS = {
    "English": (ENGLISH, " "),
    "Chinese": (("发票 退款", "崩溃 死机", "你好 今天 我们 帐户 已经 再次 帮助 请问"), ""),
    "Hindi": (("बिल भुगतान", "खराबी अटका", "नमस्ते आज कृपया खाता फिर मदद टीम अभी"), " "),
}


def tickets(n=200, words=ENGLISH, space=" "):
    rng, (*telling, filler) = np.random.default_rng(0), (part.split() for part in words)
    codes = rng.integers(2, size=n)
    texts = [rng.permutation([*rng.choice(filler, 5), rng.choice(telling[c])]) for c in codes]
    X = pd.DataFrame({"text": list(map(space.join, texts))})
    return X, pd.Series(np.array(["billing", "bug"])[codes])


def given(y, n):
    return y.where(y.index < n)


@pytest.mark.parametrize("script", SCRIPTS)
def test_words_are_learned_marked_and_named_in_rivals(script):
    (words, space), truth = SCRIPTS[script], ["billing", "bug"]
    X, y = tickets(260, words, space)
    learner = in_memory(X[:200], truth, check_share=0)
    answer(learner, y, 10, batch=4)
    assert (learner.predict(X[200:]) == y[200:]).mean() > 0.95
    row = int(learner.query()[0])
    why, telling = learner.explain(row), words[truth.index(y[row])].split()
    best = max(why.marks, key=lambda mark: mark.strength)
    assert X["text"][row][best.start : best.end] == best.word
    assert (best.word in telling, best.label) == (True, y[row])
    rival = why.rivals[y[row]]
    assert any(f"contains {word!r}" in str(rival) for word in " ".join(words[:2]).split())
    assert rival.predict(X.iloc[[row]])[0] == y[row]


def test_tokens_are_those_of_each_text_alone():
    texts = ["Don't  PAY £5!", "", " \n", "退款ok", "Straße \ud800", "pay"]
    tokens = Tokens.of(texts)
    found = [[tokens.distinct[c] for c in tokens.codes[tokens.texts == t]] for t in range(6)]
    assert found[0] == ["don", "'", "t", "pay", "£", "5", "!"]
    assert found[1:] == [[], [], ["退", "款", "ok"], ["strasse", "?"], ["pay"]]


def test_codes_dates_and_categories_are_no_text():
    X = tickets(60)[0].assign(
        code=[f"AB-{n}" for n in range(60)],
        mail=[f"user{n}@example.org" for n in range(60)],
        day=pd.date_range("2020", periods=60).strftime("%d %B %Y"),
        view=["I do not agree at all", "I agree"] * 30,
        note=[f"called back {n} times" if n % 4 == 0 else None for n in range(60)],
    )
    assert text_columns(X) == ["text", "note"]


def test_trust_goes_to_the_kind_of_feature_that_tells():
    X, y = tickets(300)
    rng = np.random.default_rng(1)
    X, vectors = X.assign(amount=rng.normal(size=300)), rng.normal(size=(300, 6))
    for kind, truth in [
        ("words", y),
        ("columns", X["amount"] > 0),
        ("your features", vectors[:, 0] > 0),
    ]:
        truth = pd.Series(truth, dtype=object)
        learner = in_memory(X, y=given(truth, 120), features=vectors)
        assert max(learner.trust, key=learner.trust.get) == kind
        assert sum(learner.trust.values()) == pytest.approx(1)
        assert (learner.predict(X[120:]) == truth[120:]).mean() > 0.9


@pytest.mark.parametrize("exact_rows", [400, 20])
def test_the_fit_is_kernel_ridge_regression(monkeypatch, exact_rows):
    monkeypatch.setattr(kernel, "EXACT_ROWS", exact_rows)
    X, y = tickets(120)
    learner = in_memory(X, y=given(y, 60))
    fit = learner.models.groups[-1].fit
    blocks = (
        m.toarray() - m.mean(axis=0) if sparse.issparse(m) else m
        for m in fit.space.at(np.arange(120))
    )
    products = sum(w * b @ b.T for w, b in zip(fit.trust, blocks, strict=True)) + kernel.INTERCEPT
    plain = KernelRidge(kernel.NOISE, kernel="precomputed")
    expected = plain.fit(products[:60, :60], 2 * (y[:60] == "bug") - 1).predict(products[:, :60])
    votes, odds = learner.votes(X), np.diff(np.log(learner.refit().chances))[:, 0]
    assert np.corrcoef(odds, expected)[0, 1] > 0.999
    models = pickle.loads(pickle.dumps(learner.models))
    assert np.allclose(
        (models.predictions(X[:9]) == "bug").mean(axis=0), votes["bug"][:9], atol=0.01
    )


def test_a_large_pool_is_sampled_but_all_of_it_predicted(monkeypatch):
    monkeypatch.setattr(pool, "MAX_SCORED_ROWS", 500)
    monkeypatch.setattr(kernel, "EXACT_ROWS", 20)
    X, y = tickets(1200)
    learner = in_memory(X.assign(ticket=X.index), y=given(y, 50))
    answer(learner, y, 3)
    assert (len(learner.refit().rows), learner.table.schema.names) == (500, ())
    exported = learner.to_frame().dropna(subset="prediction")
    assert (exported["prediction"] == y[exported.index]).mean() > 0.95
    assert np.allclose(exported["prediction_votes"], learner.votes(exported).max(axis=1), atol=1e-3)


def test_other_committees_read_topics():
    X, y = tickets()
    learner = in_memory(X["text"].tolist(), y=given(y, 80), committee="forest")
    assert (learner.predict(X["text"][80:].tolist()) == y[80:]).mean() > 0.8
    curves = rw.simulate(X, y, ["trees", "random"], 40, 2, repeats=1, features=X.index % 3)
    assert curves.groupby("committee")["error"].max().max() < 0.4


def test_own_features_as_a_function_or_an_array(points):
    X, y = points
    names = pd.DataFrame({"name": [f"n{at}" for at in X.index]})
    by_name = X.set_axis(names["name"])
    learner = in_memory(
        names[:150], y=given(y, 60)[:150], features=lambda rows: by_name.loc[rows["name"]]
    )
    assert (learner.predict(names[150:]) == y[150:]).mean() > 0.85
    learner = in_memory(names[:150], y=given(y, 60)[:150], features=sparse.csr_array(X[:150]))
    assert (learner.predict(names[149:59:-1]) == y[149:59:-1]).mean() > 0.85
    with pytest.raises(ValueError, match="give features= a function"):
        learner.predict(names[150:])
    for bad, why in [
        (X[:5].to_numpy(), "each of the 200"),
        (X.mask(X > 2), "missing"),
        (X[::-1], "order"),
    ]:
        with pytest.raises(ValueError, match=why):
            in_memory(names, features=bad)


def test_labeling_goes_on_while_texts_are_embedded(monkeypatch):
    X, _ = tickets()
    vectors = dict(zip(X["text"], np.random.default_rng(0).normal(size=(200, 4)), strict=True))
    y, released = X["text"].map(lambda text: vectors[text][0] > 0).astype(object), threading.Event()

    def slow(texts):
        released.wait(60)
        return np.array([vectors[text] for text in texts], np.float32)

    monkeypatch.setattr(meaning, "SentenceEncoder", lambda model: slow)
    learner = in_memory(X, y=given(y, 80), embed=True)
    answer(learner, y, 2)
    assert (learner.embedding.state, "meaning" in learner.trust) == ("running", False)
    released.set()
    assert (learner.predict(X) == y)[80:].mean() > 0.85
    assert max(learner.trust, key=learner.trust.get) == "meaning"


def test_without_the_extra_or_the_model_it_says_what_to_do(monkeypatch, tmp_path):
    def offline(*args, **settings):
        raise OSError("no network")

    X, y = tickets(60)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    learner = in_memory(X, y=given(y, 30), embed=True)
    with pytest.warns(Notice, match="Without a network, copy"):
        assert len(learner.predict(X)) == 60
    assert learner.embedding.problem in learner.notices
    monkeypatch.setattr(encoder, "find_spec", lambda name: None)
    with pytest.raises(EmbeddingError, match="pip install onnxruntime tokenizers"):
        rw.ActiveLearner(X, embed=True)
    assert not list(tmp_path.iterdir())


def test_the_sentence_model_knows_synonyms_and_caches_them(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *names: tmp_path)
    texts = ["I want my money back", "Please refund me", "The program crashes " * 200]
    model = encoder.SentenceEncoder()
    vectors = model(texts)
    assert np.corrcoef(vectors)[0, 1] > np.corrcoef(vectors)[0, 2] + 0.3
    monkeypatch.setattr(model, "_encode", {"": vectors[0]}.__getitem__)
    assert np.array_equal(model(texts[::-1]), vectors[::-1])
    assert not any(b"refund" in file.read_bytes() for file in tmp_path.iterdir())


def draw_stripes(folder, seed):
    folder.mkdir(exist_ok=True)
    rng, y = np.random.default_rng(seed), pd.Series(["across", "down"] * 20)
    for at, label in y.items():
        stripes = np.sin(np.arange(24) + 6 * rng.random())[:, None] + rng.random((24, 24))
        pixels = (80 * (1 + (stripes if label == "across" else stripes.T))).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{at:02}.png")
    return y


def test_a_folder_of_pictures_is_learned_and_keeps_its_labels(tmp_path):
    y = draw_stripes(tmp_path / "a", 0)
    (tmp_path / "a" / "39.png").write_bytes(b"no picture")
    learner = rw.ActiveLearner("a/", ["across", "down"], check_share=0)
    answer(learner, y, 4, batch=3)
    assert (learner.predict(learner.frame) == y).mean() > 0.9
    assert learner.picture(0).startswith(b"\x89PNG")
    with pytest.raises(ValueError, match="cannot be read"):
        learner.picture(39)

    paths = pd.DataFrame({"file": "a/" + learner.frame["image"]})
    assert (in_memory(paths, y=given(y, 10)).predict(paths) == y).mean() > 0.9
    sizes = in_memory("a", features=lambda rows: rows["image"].map(os.path.getsize))
    assert len(sizes.query(2)) == 2

    (tmp_path / "a").rename(tmp_path / "moved")
    assert labeled(rw.ActiveLearner("moved", ["across", "down"])) == labeled(learner)
    replaced, *kept = (row for row in labeled(learner) if row != 39)
    draw_stripes(tmp_path / "b", 1)
    with muted():
        assert not labeled(rw.ActiveLearner("b", ["across", "down"]))
        (tmp_path / "b" / f"{replaced:02}.png").replace(tmp_path / "moved" / f"{replaced:02}.png")
        assert set(labeled(rw.ActiveLearner("moved", ["across", "down"]))) - {39} == set(kept)


def test_a_committee_that_reads_a_text_is_a_set_like_any_other():
    X, y = tickets(120)
    models = in_memory(X, y=given(y, 20), check_share=0).models
    assert models.variable_counts() == {"text": models.count}
    assert models.filter(uses=["text"]).count == models.count
    few, test = models.sample(6), (X[80:], y[80:])
    report = rw.audit(few, *test)
    decided = np.array([model.predict(test[0]) for model in few])
    assert report.ambiguity == (decided != decided[0]).any(axis=0).mean()
    assert "Importance leaves out 'text'" in repr(report)
    for app in (rw.explore(few, test=test), rw.explore(report)):
        assert not app.wait().header.failure
        app.close()
