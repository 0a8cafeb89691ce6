"""The base class of every view: a bundle from js/src, its state, and the user's actions."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

import anywidget
import traitlets

from rashowidgets.plots import style
from rashowidgets.widgets.views.codec import encode

if TYPE_CHECKING:
    from matplotlib.axes import Axes

logger = logging.getLogger("rashowidgets")
Scalar = TypeVar("Scalar", str, bool, int)


@overload
def state(default: Scalar) -> Scalar: ...
@overload
def state(default: object = None) -> Any: ...
def state(default: Any = None) -> Any:
    """Declare a trait that the component reads. Assign new values: never change one in place."""
    return traitlets.Any(default).tag(sync=True, state=True, to_json=lambda value, _: encode(value))


@cache
def asset(name: str) -> str:
    """The text of a built file; empty for the style sheet of a view that has none."""
    path = files("rashowidgets.widgets") / "static" / name
    return "" if name.endswith(".css") and not path.is_file() else path.read_text("utf-8")


@cache
def theme() -> str:
    """The shared style sheet, with the palette as CSS variables."""
    colors = style.ROLES | {f"series-{at}": code for at, code in enumerate(style.SERIES)}
    variables = ";".join(f"--rw-{name}:{code}" for name, code in colors.items())
    return f".rw{{{variables}}}{asset('theme.css')}"


def explain(error: BaseException) -> str:
    """Log an error that no cell would show, and give the words for the page."""
    logger.debug("An action failed", exc_info=error)
    refusal = isinstance(error, ValueError | OSError) and str(error)
    return refusal or f"{type(error).__name__}: {error}"


class View(anywidget.AnyWidget):
    """One component of js/src, as a widget.

    A subclass sets ``bundle`` and declares its traits with :func:`state`. Traits hold state. What
    the user does arrives as an action: a method ``_on_<action>`` takes it if there is one,
    otherwise the handlers given to :meth:`on`. An error in either shows beneath the view.
    """

    bundle: str
    #: Width and height in inches of what :meth:`draw` draws; None keeps it out of pictures.
    still_size: Any = None
    #: Actions that name no position, and so still count after :meth:`invalidate`.
    timeless: tuple[str, ...] = ()

    _esm = traitlets.Unicode().tag(sync=True)
    _css = traitlets.Unicode().tag(sync=True)
    state_keys: Any = traitlets.List().tag(sync=True)
    actions: Sequence[str] = state(())
    failure = state("")
    shown = state(0)
    #: Replaces the view's ``height`` in a window that is no higher than a laptop's.
    laptop_height: int | None = state()

    def __init__(self, **traits: Any) -> None:
        self._handlers: dict[str, list[Callable[..., Any]]] = {}
        #: Entered around each action. An app puts its lock here.
        self.acting: Callable[[], AbstractContextManager[Any]] = nullcontext
        #: Puts a failure in the words of the app's controls.
        self.worded: Callable[[str], str] = str
        super().__init__(
            _esm=asset(f"{self.bundle}.js"),
            _css=theme() + asset(f"{self.bundle}.css"),
            state_keys=list(self.traits(state=True)),
            **traits,
        )
        self.on_msg(self._receive)

    def get_state(self, key: Any = None, drop_defaults: bool = False) -> dict[str, Any]:
        state = super().get_state(key, drop_defaults)
        return state if key is not None else state | {"bundle": self.bundle}

    def on(self, action: str, handler: Callable[..., Any]) -> Self:
        """Call ``handler(**payload)`` whenever the user does ``action``."""
        self._handlers.setdefault(action, []).append(handler)
        self.actions = list(self._handlers)
        return self

    def emit(self, action: str, /, **payload: Any) -> None:
        """Call the handlers of an action."""
        for handler in self._handlers.get(action, ()):
            handler(**payload)

    def act(self, action: str, /, **payload: Any) -> None:
        """Take an action as if the page had sent it, except that errors are raised."""
        own = getattr(self, f"_on_{action}", None)
        if own is None:
            self.emit(action, **payload)
        else:
            own(**payload)

    def invalidate(self) -> None:
        """Drop actions on what was shown until now, whose positions or ids have lost meaning."""
        self.shown += 1

    def download(self, name: str, content: bytes) -> None:
        """Offer a file, in a component that listens for one."""
        self.send({"name": name}, [content])

    def draw(self, ax: Axes) -> None:
        """Draw what is shown with matplotlib. Runs on any thread, so it must not use pyplot."""
        raise NotImplementedError

    def close(self) -> None:
        self._handlers = {}
        self.acting, self.worded = nullcontext, str
        if self.comm is not None:
            self.layout.close()
        super().close()

    def _receive(self, _: Any, message: dict[str, Any], buffers: list[memoryview]) -> None:
        content = {"content": bytes(buffers[0])} if buffers else {}
        try:
            with self.acting():
                if message["shown"] == self.shown or message["action"] in self.timeless:
                    self.failure = ""
                    self.act(message["action"], **message["payload"], **content)
        except Exception as error:
            self.failure = self.worded(explain(error))
