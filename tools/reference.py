"""Write docs/api.md and docs/reference/ from the docstrings: python -m tools.reference

With --check nothing is written, and the command fails if a page is stale. It always fails if a
public docstring lacks a part.
"""

import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tools.public_api import TOPICS, Entry, Topic, entries

DOCS = Path(__file__).parents[1] / "docs"
_GENERATED = "<!-- Written by `make reference` from the docstrings. Edit those. -->"
_INTRODUCTION = """# API reference

`import rashowidgets as rw`. The package is typed, so an editor completes these names, and
`help(rw.SwagClassifier)` shows the same text as these pages.
"""


def prose(text: str | None) -> str:
    """reStructuredText's literals and references, as Markdown's code."""
    return re.sub(r"(?::\w+:)?`{1,2}([^`]+)`{1,2}", r"`\1`", text or "").strip()


def title(entry: Entry) -> str:
    return f"{entry.owner.rpartition('.')[2]}.{entry.name}" if entry.owner else f"rw.{entry.name}"


def call(entry: Entry) -> str:
    parameters = [p.replace(annotation=p.empty) for p in entry.parameters]
    return re.sub(r" at 0x\w+", "", f"{entry.name}{inspect.Signature(parameters)}")


def item(name: str | None, kind: str | None, description: str | None) -> str:
    head = ", ".join(f"`{part}`" for part in (name or "").split(", ") if part)
    head = f"{head} ({prose(kind)})" if head and kind else head or prose(kind)
    return "- " + ": ".join(filter(None, [head, " ".join(prose(description).split())]))


def section(entry: Entry) -> Iterator[str]:
    docstring = entry.docstring
    yield f"{'###' if entry.owner else '##'} {title(entry)}"
    if entry.parameters or entry.is_function:
        yield f"`{call(entry)}`"
    yield prose(docstring.description)
    returns: list[Any] = docstring.many_returns
    lists = {
        "Parameters": [(p.arg_name, p.type_name, p.description) for p in entry.documented("param")],
        "Attributes": [
            (p.arg_name, p.type_name, p.description) for p in entry.documented("attribute")
        ],
        "Returns": [(r.return_name, r.type_name, r.description) for r in returns],
        "Raises": [(None, r.type_name, r.description) for r in docstring.raises],
    }
    for heading, items in lists.items():
        if items:
            yield f"**{heading}**\n\n" + "\n".join(item(*parts) for parts in items)
    _, has_examples, examples = (inspect.getdoc(entry.value) or "").partition(
        "Examples\n--------\n"
    )
    if has_examples:
        yield f"```pycon\n{examples.strip()}\n```"


def page(topic: Topic) -> str:
    head = [f"# {topic.title}", _GENERATED, f"The manual's page is [here](../{topic.guide})."]
    return "\n\n".join([*head, *(part for e in entries(topic) for part in section(e))]) + "\n"


def index() -> str:
    lines = [_INTRODUCTION, _GENERATED]
    for key, topic in TOPICS.items():
        lines += ["", f"## [{topic.title}](reference/{key}.md)", "", "| Name | |", "| --- | --- |"]
        for entry in (entry for entry in entries(topic) if not entry.owner):
            anchor = re.sub(r"\W", "", title(entry)).lower()
            summary = prose(entry.docstring.short_description).replace("|", r"\|")
            lines.append(f"| [`{entry.name}`](reference/{key}.md#{anchor}) | {summary} |")
    return "\n".join(lines) + "\n"


def main() -> None:
    everything = [entry for topic in TOPICS.values() for entry in entries(topic)]
    faults = [f"{title(entry)} {fault}." for entry in everything for fault in entry.faults()]
    pages = {DOCS / f"reference/{key}.md": page(topic) for key, topic in TOPICS.items()}
    for path, text in (pages | {DOCS / "api.md": index()}).items():
        if "--check" not in sys.argv:
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            faults.append(f"{path.relative_to(DOCS.parent)} is stale: run 'make reference'.")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
