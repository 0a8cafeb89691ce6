"""A set of trees on half of the Boston rows."""

import pytest

import rashowidgets as rw
from tests.multiplicity.boston import TRAIN


@pytest.fixture(scope="module")
def trees():
    return rw.RashomonTreeClassifier(0.01, 0.012, max_depth=3).fit(*TRAIN).models_
