import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rashowidgets.models import LinearModel
from rashowidgets.solvers.glm.families import Gaussian
from rashowidgets.table import Table
from rashowidgets.table.design import Design

TABLE = Table.from_data(
    {"a": [1.0, None, 3, 4], "b": ["u", "v", None, "w"], "c": [2.0, 1, 5, 0], "d": list("xyxy")}
)
NEW = pd.DataFrame(
    {"a": [None, 2, 7], "b": ["new", None, "w"], "c": [None, 1, 2], "d": [None, "y", "new"]}
)


@given(st.lists(st.integers(0, 3), unique=True), st.integers(1, 3), st.booleans())
def test_the_predictor_is_that_of_the_one_hot_terms(columns, n_outputs, drop_first):
    design, random = Design(TABLE.schema, columns, drop_first), np.random.default_rng(0)
    fill, coef = (
        random.normal(size=len(columns)),
        random.normal(size=(n_outputs, len(design.terms))),
    )
    intercept = random.normal(size=n_outputs)
    model = LinearModel(TABLE.schema, design, 0, fill, coef, intercept, coef[0], Gaussian())
    rows = TABLE.schema.rows(NEW)
    expected = design.expand(rows.values(columns), fill) @ coef.T + intercept
    assert model.linear_predictor(rows) == pytest.approx(expected)
