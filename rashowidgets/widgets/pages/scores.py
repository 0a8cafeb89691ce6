"""The pages of a pool of risk scores. Each shows the chosen card beside a view of the pool."""

from rashowidgets.widgets.explorer import Explorer, Panels
from rashowidgets.widgets.panels import ErrorPanel, HeldOutPanel, NetworkPanel, TablePanel
from rashowidgets.widgets.scores.card import ScoreCardPanel
from rashowidgets.widgets.scores.matrix import ScoreMatrixPanel

_WIDTH, _HEIGHT = 540, 320


def matrix_page(explorer: Explorer) -> Panels:
    return [ScoreMatrixPanel(explorer.link, _WIDTH), explorer.shared(ScoreCardPanel)]


def size_page(explorer: Explorer) -> Panels:
    return _beside_card(explorer, ErrorPanel(explorer.link, width=_WIDTH))


def network_page(explorer: Explorer) -> Panels:
    return _beside_card(explorer, NetworkPanel(explorer.link, width=_WIDTH))


def list_page(explorer: Explorer) -> Panels:
    titles = {"error": "Log loss", "test_error": "Test Brier score"}
    table = TablePanel(explorer.link, width=_WIDTH, titles=titles, hidden=("variables", "points"))
    return _beside_card(explorer, table)


def held_out_page(explorer: Explorer) -> Panels:
    if explorer.test is None:
        return []
    return _beside_card(explorer, HeldOutPanel(explorer.link, _WIDTH))


def _beside_card(
    explorer: Explorer, panel: ErrorPanel | NetworkPanel | TablePanel | HeldOutPanel
) -> Panels:
    panel.view.height = panel.view.laptop_height = _HEIGHT
    return [panel, explorer.shared(ScoreCardPanel)]
