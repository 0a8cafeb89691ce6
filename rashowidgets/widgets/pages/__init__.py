"""Pages: a few views on one question. Each is a function from an explorer to its panels."""

from rashowidgets.widgets.pages.common import models_page, validation_page

__all__ = ["models_page", "validation_page"]
