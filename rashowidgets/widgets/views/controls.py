"""A row of buttons and fields, in one widget."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from rashowidgets.runtime.words import meaning
from rashowidgets.widgets.views.view import View, state

Handler = Callable[..., Any] | None


class Controls(View):
    """A row of labeled controls that are themed, keep their keys, and show their errors.

    Each method adds a control, or replaces the one of that name, and returns the row. All take
    ``hint`` (a tooltip), ``disabled`` and ``hidden``. ``controls[name]`` reads or sets a value;
    setting it does not call the handler.

    Examples
    --------
    >>> controls = Controls().choice("depth", "Depth", [2, 3, 4], print, value=3)
    >>> controls["depth"]
    3
    >>> controls.operate("depth", 4)
    4
    >>> controls.close()
    """

    bundle = "controls"

    fields: dict[str, dict[str, Any]] = state({})

    def __init__(self) -> None:
        self._callbacks: dict[str, Handler] = {}
        self._options: dict[str, list[Any]] = {}
        self._uploaded = bytearray()
        super().__init__()

    def button(self, name: str, label: str, on_press: Handler, **look: Any) -> Self:
        """A button that calls ``on_press()``. ``primary=True`` makes it stand out."""
        return self._add(name, "button", label, on_press, **look)

    def chip(self, name: str, label: str, on_remove: Handler, **look: Any) -> Self:
        """A condition in force, which a click removes. ``tint`` is a role of the palette."""
        return self._add(name, "chip", label, on_remove, **look)

    def upload(self, name: str, label: str, on_file: Handler, **look: Any) -> Self:
        """A button that calls ``on_file(filename, content)``. ``accept`` lists extensions."""
        return self._add(name, "upload", label, on_file, **look)

    def choice(
        self, name: str, label: str, options: Iterable[Any], on_change: Handler = None, **look: Any
    ) -> Self:
        """A menu of values, or of ``{text: value}``, that starts at ``value``."""
        return self._add_options(name, "choice", label, options, on_change, **look)

    def slider(
        self, name: str, label: str, options: Iterable[Any], on_change: Handler = None, **look: Any
    ) -> Self:
        """Like :meth:`choice`, but reports while it is dragged, as fast as Python answers."""
        return self._add_options(name, "slider", label, options, on_change, **look)

    def number(self, name: str, label: str, on_change: Handler = None, **look: Any) -> Self:
        """A field for a number. It is None, and shows ``placeholder``, while empty."""
        return self._add(name, "number", label, on_change, **{"value": None} | look)

    def text(self, name: str, label: str, on_change: Handler = None, **look: Any) -> Self:
        """A line of text, reported on Enter or on leaving it."""
        return self._add(name, "text", label, on_change, **{"value": ""} | look)

    def toggle(self, name: str, label: str, on_change: Handler = None, **look: Any) -> Self:
        """A check box."""
        return self._add(name, "toggle", label, on_change, **{"value": False} | look)

    def configure(self, name: str, **look: Any) -> None:
        """Change a control's ``label``, ``hint``, ``disabled``, ``hidden`` and so on."""
        self.fields = self.fields | {name: self.fields[name] | look}

    def remove(self, *names: str) -> Self:
        """Remove these controls."""
        self.fields = {name: field for name, field in self.fields.items() if name not in names}
        for name in names:
            self._callbacks.pop(name, None)
            self._options.pop(name, None)
        return self

    def operate(self, name: str, *value: Any) -> None:
        """Do what a user would: press a button, or give a field a value."""
        if "value" in self.fields[name]:
            self[name] = value[0]
        self._call(name, *value)

    def __getitem__(self, name: str) -> Any:
        value = self.fields[name]["value"]
        return self._options[name][value] if name in self._options else value

    def __setitem__(self, name: str, value: Any) -> None:
        options = self._options.get(name)
        self.configure(name, value=value if options is None else options.index(value))

    def close(self) -> None:
        self._callbacks = {}
        super().close()

    def _add(self, name: str, kind: str, label: str, handler: Handler, **look: Any) -> Self:
        self._callbacks[name] = handler
        if kind != "chip" and not look.get("hint"):  # a chip holds the user's own words
            look["hint"] = meaning(label)
        self.fields = self.fields | {name: {"kind": kind, "label": label, **look}}
        return self

    def _add_options(
        self, name: str, kind: str, label: str, options: Any, handler: Handler, **look: Any
    ) -> Self:
        texts = [str(option) for option in options]
        values = self._options[name] = list(
            options.values() if isinstance(options, Mapping) else options
        )
        at = values.index(look.pop("value")) if "value" in look else 0
        return self._add(name, kind, label, handler, options=texts, value=at, **look)

    def _call(self, name: str, *values: Any) -> None:
        if handler := self._callbacks.get(name):
            handler(*values)

    def _on_press(self, name: str) -> None:
        if name in self.fields and not self.fields[name].get("disabled"):
            self._call(name)

    def _on_change(self, name: str, value: Any) -> None:
        if name not in self.fields:
            return
        # Held back until the handler is done, because a slider takes the echo as its answer.
        with self.hold_sync():
            self.configure(name, value=value)
            self._call(name, self[name])

    def _on_upload(
        self, name: str, filename: str, first: bool, last: bool, content: bytes = b""
    ) -> None:
        if first:
            self._uploaded.clear()
        self._uploaded += content
        if last:
            whole, self._uploaded = bytes(self._uploaded), bytearray()
            self._call(name, filename, whole)
