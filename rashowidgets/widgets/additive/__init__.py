"""The explorer of additive models: their shapes, and an editor."""

from rashowidgets.widgets.additive.explorer import AdditiveExplorer, shapes_page

__all__ = ["AdditiveExplorer", "shapes_page"]
