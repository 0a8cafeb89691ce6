"""What mypy must infer in a user's program. It is checked by `mypy`, and never run."""

from typing import assert_type

import rashowidgets as rw
from rashowidgets.widgets.launcher import Launcher
from rashowidgets.widgets.swag import SwagExplorer


def explorers(swag: rw.SwagClassifier, models: rw.ModelSet) -> None:
    explorer = assert_type(rw.explore(swag), SwagExplorer)
    assert_type(explorer.selection.filter(max_size=2), rw.ModelSet)
    assert_type(explorer.filter(max_size=2).model, rw.Model | None)
    assert_type(explorer.link.current, rw.ModelSet)
    assert_type(explorer.header.headline, str)
    assert_type(explorer.network.limit, int)
    assert_type(rw.explore(models).selection, rw.ModelSet)
    assert_type(rw.explore("data.csv", target="y"), Launcher)
