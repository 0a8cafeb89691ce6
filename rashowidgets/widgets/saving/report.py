"""An app as one HTML file that needs no kernel and no network."""

import json
import re
from base64 import b64encode
from html import escape
from typing import Any

import ipywidgets

from rashowidgets.widgets.layout import Text, is_hidden
from rashowidgets.widgets.views.table import ROW_LABELS, TableView
from rashowidgets.widgets.views.view import View, asset, theme

_VERBS = "Click|Shift-click|Drag|Brush|Press|Choose|Remove a filter|Add, remove"
_INSTRUCTION = re.compile(rf"(?:^|(?<=\. ))(?:{_VERBS})\b.*?\.(?: |$)", re.MULTILINE)
_PROSE = ("detail", "empty", "note")  # the traits in which views give instructions

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
style-src 'unsafe-inline'; script-src 'unsafe-inline' blob:">
<title>{title}</title>
<style>
body {{ max-width: 1300px; margin: 24px auto; padding: 0 16px; }}
@media (prefers-color-scheme: dark) {{
  :root {{ color-scheme: dark; --jp-layout-color0: #121212; --jp-ui-font-color0: #fff; }}
}}
{css}
</style>
</head>
<body>
<main>{body}</main>
<script type="application/json" id="rw-state">{state}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def report_html(app: ipywidgets.Widget, title: str, row_labels: bool = False) -> str:
    """The page that runs each visible view of ``app`` from its present state."""
    views: list[View] = []
    body = _markup(app, views, row_labels)
    bundles = sorted({view.bundle for view in views})
    state = {
        "bundles": {name: asset(f"{name}.js") for name in bundles},
        "views": [_state(view, row_labels) for view in views],
    }
    licenses = asset("THIRD-PARTY-LICENSES.txt")
    return _PAGE.format(
        title=escape(title),
        css=theme() + "".join(asset(f"{name}.css") for name in bundles),
        body=body,
        # With no "<" left, nothing that a user wrote can end the script element.
        state=json.dumps(state | {"licenses": licenses}, default=_base64).replace("<", r"\u003c"),
        script=asset("report.js"),
    )


def without_instructions(text: str) -> str:
    """Drop the sentences that ask for an action, since no Python answers in a report.

    Examples
    --------
    >>> without_instructions("Width is rows. Click to keep a part. Not all have a dot.")
    'Width is rows. Not all have a dot.'
    """
    return _INSTRUCTION.sub("", text).strip(" ")


def _base64(content: Any) -> dict[str, str]:
    return {"$base64": b64encode(content).decode()}


def _unlabeled(column: dict[str, Any]) -> dict[str, Any]:
    """The column of index labels, which may name people, as a count of the listed rows."""
    if column["title"] != ROW_LABELS:
        return column
    places = list(range(1, len(column["cells"]) + 1))
    hint = "Its place in this list. The report leaves out the table's own labels."
    return column | {"title": "No.", "hint": hint, "cells": list(map(str, places)), "ranks": places}


def _state(view: View, row_labels: bool) -> dict[str, Any]:
    state: dict[str, Any] = view.get_state([*view.state_keys, "state_keys"]) | {
        "bundle": view.bundle
    }
    if isinstance(view, TableView) and not row_labels:
        state["page"] = state["page"] | {"columns": list(map(_unlabeled, state["page"]["columns"]))}
    prose = {key: state[key] for key in _PROSE if isinstance(state.get(key), str)}
    return state | {key: without_instructions(text) for key, text in prose.items()}


def _markup(widget: ipywidgets.Widget, views: list[View], row_labels: bool) -> str:
    if is_hidden(widget):
        return ""
    flex = f"flex: {widget.layout.flex}" if widget.layout.flex else ""
    look = f'class="{escape(" ".join(widget._dom_classes))}" style="{escape(flex)}"'
    if isinstance(widget, View):
        views.append(widget)
        return f'<div {look} data-view="{len(views) - 1}"></div>'
    if isinstance(widget, Text):
        title = widget.title if row_labels else widget.unlabeled or widget.title
        return f"<div {look}>{widget.markup(title, without_instructions(widget.hint))}</div>"
    if isinstance(widget, ipywidgets.HTML):
        return f"<div {look}>{widget.value}</div>"
    if isinstance(widget, ipywidgets.Box):
        inside = "".join(_markup(child, views, row_labels) for child in widget.children)
        return f"<div {look}>{inside}</div>"
    return ""
