"""The explorer of additive models: their shapes, and an editor."""

from rashowidgets.widgets.additive.explorer import AdditiveExplorer, models_page, shapes_page

__all__ = ["AdditiveExplorer", "models_page", "shapes_page"]
