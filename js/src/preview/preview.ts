import { assign, button, fill, html } from "../lib/dom";
import type { Component } from "../lib/host";
import { guardKeys } from "../lib/keys";

interface Column {
  name: string;
  /** Empty while the column has a problem. */
  type: string;
  role: string;
  is_unused: boolean;
  /** Its cells are lists or the like, and can be read in no other way. */
  is_fixed: boolean;
  reason: string;
  problem: string;
  gaps: string;
  cells: string[];
  bars: { height: number; tip: string }[];
  span: string;
}

interface State {
  types: Record<string, string>;
  redraws: number;
  page: {
    columns: Column[];
    subsets: { title: string; count: string }[];
    subset?: string;
    word?: string;
    caption: string;
    before?: boolean;
    after?: boolean;
  };
}

const FEW_COLUMNS = 12;

export const preview: Component<State> = (root, host) => {
  const subsets = html("span", { class: "rw-row", role: "group", "aria-label": "Columns to show" });
  const find = html("input", {
    class: "rw-input",
    type: "search",
    placeholder: "Find a column",
    "aria-label": "Find a column",
  });
  const caption = html("span", { class: "rw-hint" });
  const [before, after] = [-1, 1].map((by) =>
    button(by < 0 ? "Previous" : "Next", () => host.send("turn", { by })),
  );
  const table = html("table", { "aria-label": "The first rows, and how each column is read" });
  const scroller = html("div", { class: "rw-scroller", tabindex: 0 }, table);
  const empty = html("p", { class: "rw-empty" }, "No column has such a name.");
  const paging = html("span", { class: "rw-row rw-paging" }, caption, before, after);
  const right = button("", () => scroller.scrollBy({ left: 0.8 * scroller.clientWidth }), {
    class: "rw-button rw-quiet rw-right",
  });
  root.append(html("div", { class: "rw-row" }, subsets, find, paging, right), scroller, empty);
  guardKeys(root, undefined, false);
  find.addEventListener("input", () => host.send("find", { word: find.value }));
  let names = "";

  // Many browsers show no scroll bar until one scrolls.
  function showHidden() {
    const edge = scroller.getBoundingClientRect().right + 2;
    const heads = [...table.querySelectorAll("th")];
    const count = heads.filter((head) => head.getBoundingClientRect().right > edge).length;
    right.textContent = `${count} more →`;
    right.hidden = !count;
  }
  scroller.addEventListener("scroll", showHidden);

  function menu(column: Column, at: number) {
    const options = Object.entries(host.state.types).map(([value, text]) =>
      html("option", { value, selected: value === column.type }, text),
    );
    const select = html(
      "select",
      {
        class: "rw-input",
        "aria-label": `Type of ${column.name}`,
        title: column.problem || "How the column is read",
        disabled: column.is_fixed || !host.live,
      },
      !column.type && html("option", { selected: true, disabled: true }, "Choose…"),
      ...options,
    );
    select.addEventListener("change", () => host.send("retype", { at, type: select.value }));
    return select;
  }

  function heading(column: Column, at: number) {
    const bars = column.bars.map(({ height, tip }) =>
      html("span", { title: tip }, html("i", { style: `height: ${height * 100}%` })),
    );
    const line = (text: string, more = "") =>
      html("div", { class: `rw-hint ${more}`, title: text }, text);
    const unused = column.reason ? `Unused: ${column.reason}` : "Unused";
    return html(
      "th",
      { scope: "col", class: look(column) },
      html("div", { class: "rw-name", title: column.name }, column.name),
      menu(column, at),
      html("div", { class: "rw-bars", role: "img", "aria-label": column.span || "Empty" }, ...bars),
      line(column.span || "\u00a0"),
      line(column.gaps || "No gaps", column.gaps && "rw-gaps"),
      line(column.role || (column.is_unused ? unused : ""), "rw-role"),
    );
  }

  function look({ problem, role, is_unused }: Column) {
    if (problem) return "rw-unsettled";
    return is_unused || role === "Without" ? "rw-unused" : role && "rw-marked";
  }

  return (changed) => {
    if (!changed("page", "redraws")) return showHidden();
    const { page } = host.state;
    const { columns } = page;
    const focused = root.contains(document.activeElement) && document.activeElement?.ariaLabel;
    fill(
      subsets,
      ...page.subsets.map(({ title, count }) =>
        button(`${title} (${count})`, () => host.send("subset", { title }), {
          "aria-pressed": title === page.subset,
          "aria-label": `${title} (${count})`,
        }),
      ),
    ).hidden = page.subsets.length < 2;
    if (document.activeElement !== find) find.value = page.word ?? "";
    find.hidden = !find.value && document.activeElement !== find && columns.length <= FEW_COLUMNS;
    caption.textContent = page.caption;
    paging.hidden = !page.caption;
    assign(before, { disabled: !page.before });
    assign(after, { disabled: !page.after });
    const cell = (column: Column, text: string) =>
      html(
        "td",
        { class: `${look(column)} rw-${column.type || "text"}`, title: text || "A gap" },
        html("div", {}, text || "\u00a0"),
      );
    const rows = (columns[0]?.cells ?? []).map((_, row) =>
      html("tr", {}, ...columns.map((column) => cell(column, column.cells[row]))),
    );
    fill(
      table,
      html("thead", {}, html("tr", {}, ...columns.map(heading))),
      html("tbody", {}, ...rows),
    );
    scroller.hidden = !columns.length;
    empty.hidden = columns.length > 0 || !page.word;
    const now = JSON.stringify(columns.map(({ name }) => name));
    if (now !== names) scroller.scrollLeft = 0;
    names = now;
    showHidden();
    for (const control of root.querySelectorAll<HTMLElement>("select, button")) {
      if (focused && control.ariaLabel === focused) control.focus({ preventScroll: true });
    }
  };
};
