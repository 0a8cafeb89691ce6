import { assign, html, single } from "./dom";
import type { Host } from "./host";
import { guardKeys, step } from "./keys";
import "./tags.css";

/** Mirrors `rashowidgets.plots.projection.tags.Tag`. */
export interface Tag {
  column: number;
  text: string;
  selected: boolean;
  pinned: boolean;
  outgoing: boolean;
  x: number | null;
  y: number;
}

/**
 * Names of variables as buttons within `group`, which is one stop for Tab; arrows move inside it.
 * Returns `redraw(build)`: `build` puts the buttons in the page, and the focus stays on its variable.
 */
export function tagGroup(group: HTMLElement, host: Pick<Host<unknown>, "send" | "live">) {
  let buttons: HTMLButtonElement[] = [];
  let current: HTMLButtonElement | undefined;
  assign(group, { role: "group", "aria-label": "Variables; pressed ones are in the model" });

  function makeCurrent(next: HTMLButtonElement | undefined) {
    current = next;
    for (const each of buttons) each.tabIndex = each === next ? 0 : -1;
  }

  function make(tag: Tag) {
    const notes = [tag.pinned && "pinned", tag.outgoing && "to be replaced"].filter(Boolean);
    const element = html(
      "button",
      {
        type: "button",
        class: "rw-tag",
        title: notes.length ? `${tag.text} (${notes.join(", ")})` : tag.text,
        "aria-label": tag.text,
        "aria-pressed": tag.selected,
        "data-tag": tag.text,
        "data-pinned": tag.pinned,
        "data-outgoing": tag.outgoing,
      },
      tag.text,
    );
    element.addEventListener("focus", () => makeCurrent(element));
    element.addEventListener(
      "click",
      single(() => host.live && host.send("tag", { column: tag.column })),
    );
    buttons.push(element);
    return element;
  }

  guardKeys(
    group,
    (event) => {
      const at = buttons.indexOf(event.target as HTMLButtonElement);
      const next = at < 0 ? undefined : step(event, at, buttons.length);
      if (next !== undefined) buttons[next].focus();
      return next !== undefined;
    },
    false,
  );

  return (build: (button: typeof make) => void) => {
    const [name, hadFocus] = [current?.dataset.tag, current?.matches(":focus")];
    buttons = [];
    build(make);
    makeCurrent(buttons.find((each) => each.dataset.tag === name) ?? buttons[0]);
    if (hadFocus) current?.focus({ preventScroll: true });
  };
}
