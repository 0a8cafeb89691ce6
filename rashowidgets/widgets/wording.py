"""Messages in the words of the controls at hand, for readers who have no Python to type in.

Messages are written once, for Python: a fact, then advice that names arguments. Here each name
becomes that of a control or a flag, and advice that no control can follow is left out.
"""

import re
from ast import literal_eval
from collections.abc import Callable, Collection, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

#: A control's name, or a function that names it with a value. That is ``...`` where none is given.
Control = str | Callable[[Any], str]

_VALUE = r"\0\d+\0|\[[^\]]*\]|\{[^}]*\}|\.\.\.|-?\d+(?:\.\d+)?(?:e-?\d+)?|\w+"
_NAME = re.compile(
    rf"(?<![\w-])`?(?P<name>\.?[A-Za-z]\w*(?:\.[a-z]\w*)*)"
    rf"(?:(?P<call>\((?!s\))[^()]*\))|(?P<equals>=)(?P<value>{_VALUE})?)?`?"
)
# The user's own texts, which messages quote, and names of files.
_QUOTED = re.compile(
    r"""(?<!\w)'(?:[^'\\]|\\.)*'|(?<!\w)"(?:[^"\\]|\\.)*"|“[^”]*”"""
    r"|[^\s(]+\.(?:sqlite|csv|xlsx)\b|\S*[/\\]\S*\w|--[a-z-]+"
)
_HELD = re.compile(r"\0(\d+)\0")
_SENTENCE_END = re.compile(r"(?<=[.?])\s+(?=[A-Z`]|[a-z]+_)")
_ALTERNATIVE = re.compile(r"(; |,? or )")
_VERB = re.compile(r"(?i)\b(raise|lower|use|pass|give|set|with|take)\b")
_ESTIMATOR = re.compile(r"[A-Z]\w+(Classifier|Regressor)")
_ARGUMENTS = ("cv", "time_limit", "max_memory", "max_splits", "max_models")  # of several calls
_PLAIN = {"y": "the target", "X": "the table"}


@dataclass(frozen=True)
class Wording:
    """Call it on a message.

    Parameters
    ----------
    controls : dict
        By the name that Python has for it, each control at hand.
    arguments : collection of str
        Other arguments that look like plain words, such as ``keep``.
    columns : container of str
        The user's own names, which are never taken for arguments.

    Examples
    --------
    >>> word = Wording({"max_depth": "“Depth”"})
    >>> word("Column 'max_depth' is slow. Raise max_memory, or lower max_splits or max_depth.")
    "Column 'max_depth' is slow. Lower “Depth”."
    """

    controls: Mapping[str, Control]
    arguments: Collection[str] = ()
    columns: Container[str] = ()

    def __call__(self, message: str) -> str:
        held: list[str] = []

        def hold(text: str) -> str:
            held.append(text)
            return f"\0{len(held) - 1}\0"

        def release(text: str) -> str:
            return _HELD.sub(lambda found: held[int(found[1])], text)

        def rename(found: re.Match[str]) -> str:
            name = found["name"]
            if self._is_users(found):
                return found[0]
            if name not in self.controls:
                return _spelled_out(found) if self._is_code(found) else _plain(found)
            if not self._is_code(found) and not _is_object(found):
                return _plain(found)
            control, value = self.controls[name], ...
            if isinstance(control, str):
                return hold(control)
            with suppress(ValueError, SyntaxError):
                value = literal_eval(release(found["value"] or "..."))
            return hold(control(value))

        masked = _QUOTED.sub(lambda found: hold(found[0]), message.replace("\0", ""))
        given, sentences = _SENTENCE_END.split(masked), []
        fact = _ALTERNATIVE.split(given[0].removesuffix("."))[0]
        for sentence in given:
            kept = self._followable(sentence, fact)
            new = re.sub(r"\b([Pp])ass(?= \0)", _use, _NAME.sub(rename, kept))
            new = re.sub(r"(\0\d+\0)(?:(?:,|,? or) (\0\d+\0))+", lambda m: _once(m, release), new)
            sentences.append(sentence if new == sentence else new[:1].upper() + new[1:])
        return message if sentences == given else release(" ".join(filter(None, sentences)))

    def _is_users(self, found: re.Match[str]) -> bool:
        is_given = found["equals"] and found["name"] in self.controls
        return not is_given and (found["name"] in self.columns or found[0] in self.columns)

    def _is_code(self, found: re.Match[str]) -> bool:
        name = found["name"]
        if self._is_users(found):
            return False
        if found["call"] or found["equals"] or name.startswith("rw.") or _ESTIMATOR.fullmatch(name):
            return True
        if found[0].startswith("`") and name in self.controls:
            return True
        is_argument = name in self.arguments or name in self.controls
        return (name in _ARGUMENTS or (is_argument and "_" in name)) or (
            name in self.arguments and bool(re.search(r"(?i)\b(raise|lower|in) $", _before(found)))
        )

    def _is_within_reach(self, text: str) -> bool:
        names = (found["name"] for found in _NAME.finditer(text) if self._is_code(found))
        return all(name in self.controls for name in names)

    def _followable(self, sentence: str, fact: str) -> str:
        """Without the clauses that need Python. The ``fact`` that opens a message always stays."""
        parts = ["", *_ALTERNATIVE.split(sentence.removesuffix("."))]
        kept, verb, has_verb = "", "", True
        for joint, clause in zip(parts[::2], parts[1::2], strict=True):
            subject = fact if re.match("(?i)raise it", clause) else clause
            stays = clause == fact or self._is_within_reach(subject)
            if joint != " or " or _VERB.match(clause):
                verb, has_verb = " ".join(_VERB.findall(clause)[-1:]).lower(), stays
            elif not has_verb and clause.split(" ")[0] not in self.controls:
                stays = False  # It goes on with advice that is gone.
            if stays:
                clause = clause if has_verb else f"{verb} {clause}".strip()
                kept, has_verb = kept + joint * bool(kept) + clause, True
        return kept and kept + "." * sentence.endswith(".")


def named(label: str, options: Mapping[str, Any] | None = None) -> Control:
    """A control of a page, whose menu holds these ``options``."""

    def name(value: Any) -> str:
        texts = [text for text, option in (options or {}).items() if option == value]
        return f"“{label}”" if value is ... else f"“{label}: {texts[0] if texts else value}”"

    return name


def _before(found: re.Match[str]) -> str:
    return found.string[: found.start()]


def _is_object(found: re.Match[str]) -> bool:
    """Whether a word such as "header" or "epsilon" stands for the argument."""
    is_advice = re.search(r"(?i)(raise|lower|larger|smaller)( [\w()\0 ]+,? or)? $", _before(found))
    return bool(is_advice or re.match(" must (be|name) ", found.string[found.end() :]))


def _plain(found: re.Match[str]) -> str:
    word = _PLAIN.get(found["name"], found[0])
    return word.removeprefix("the ") if _before(found).endswith(" no ") else word


def _spelled_out(found: re.Match[str]) -> str:
    name = "cross-validation" if found["name"] == "cv" else found["name"].replace("_", " ")
    return f"{name} {found['value'] or ''}".strip()


def _use(found: re.Match[str]) -> str:
    return "Use" if found[1] == "P" else "use"


def _once(listed: re.Match[str], release: Callable[[str], str]) -> str:
    """Two of Python's names may be one control."""
    first, *others = (release(found[0]) for found in _HELD.finditer(listed[0]))
    return listed[1] if set(others) == {first} else listed[0]
