"""The linked views of any set of models. Each takes a `Selection` and keeps itself up to date."""

from rashowidgets.widgets.panels.detail import DetailPanel
from rashowidgets.widgets.panels.errors import ErrorPanel
from rashowidgets.widgets.panels.held_out import HeldOutPanel
from rashowidgets.widgets.panels.linked import LinkedPanel
from rashowidgets.widgets.panels.models import TablePanel
from rashowidgets.widgets.panels.network import NetworkPanel
from rashowidgets.widgets.panels.validation import ValidationPanel
from rashowidgets.widgets.selection import Selection

__all__ = [
    "DetailPanel",
    "ErrorPanel",
    "HeldOutPanel",
    "LinkedPanel",
    "NetworkPanel",
    "TablePanel",
    "ValidationPanel",
    "standard_panels",
]


def standard_panels(link: Selection) -> list[LinkedPanel]:
    return [ErrorPanel(link), NetworkPanel(link), TablePanel(link), DetailPanel(link)]
