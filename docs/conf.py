"""Sphinx's settings for `make docs`."""

project = html_title = "rashowidgets"
extensions = ["myst_parser", "sphinx_external_toc"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_show_copyright = html_show_sourcelink = False
myst_heading_anchors = 3
