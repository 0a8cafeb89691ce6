import { assign, button, fill, html, single } from "../lib/dom";
import type { Component } from "../lib/host";
import { guardKeys, step } from "../lib/keys";
import { color } from "../lib/palette";
import { shortenAmong } from "../lib/text";

interface Column {
  title: string;
  hint: string;
  numeric: boolean;
  /** Text, or a list of names shown as chips. */
  cells: (string | string[])[];
  /** Each row's place when sorted by this column. */
  ranks: number[];
  /** Lengths between -1 and 1 of bars drawn beside the numbers. */
  bars: (number | null)[] | null;
}

interface State {
  page: { columns: Column[]; rows: number[]; caption: string; more: boolean };
  sort: { column: number; descending: boolean } | null;
  marked: number[];
  label: string;
  empty: string;
  height: number;
  most_chips: number | null;
  actions: string[];
}

function bar(length: number, signed: boolean) {
  const scale = signed ? 50 : 100;
  const line = html("i");
  line.style.left = `${signed ? 50 + Math.min(0, length) * scale : 0}%`;
  line.style.width = `${Math.abs(length) * scale}%`;
  line.style.background = color(length < 0 ? "bad" : "accent");
  return html("span", { class: "rw-bar" }, line);
}

/** Let a term such as `meal=breakfast` wrap between its variable and its category. */
function breakable(text: string) {
  const at = text.indexOf("=") + 1;
  return at ? [text.slice(0, at), html("wbr"), text.slice(at)] : [text];
}

export const table: Component<State> = (root, host) => {
  const [head, body] = [html("tr"), html("tbody")];
  const grid = html("table", {}, html("thead", {}, head), body);
  const scroller = html("div", { class: "rw-scroller", role: "group" }, grid);
  const [empty, caption] = [html("p", { class: "rw-empty" }), html("span", { class: "rw-hint" })];
  const more = button("Show more", () => host.send("more"), { class: "rw-button rw-quiet" });
  root.append(scroller, empty, html("div", { class: "rw-caption" }, caption, more));
  const can = (action: string) => host.live && host.state.actions.includes(action);
  let order: number[] = [];
  let cursor = -1;
  let short = new Map<string, string>();

  function mark() {
    const { marked } = host.state;
    order.forEach((row, at) => {
      assign(body.children[at], { "aria-current": marked.includes(row) || null });
    });
    cursor = order.indexOf(marked[0]);
  }

  function reveal(at: number) {
    const line = body.children[at] as HTMLElement | undefined;
    if (!line) return;
    const lowest = line.offsetTop + line.offsetHeight - scroller.clientHeight;
    const highest = line.offsetTop - head.offsetHeight;
    scroller.scrollTop = Math.min(highest, Math.max(lowest, scroller.scrollTop));
  }

  guardKeys(scroller, (event) => {
    const next = can("pick") ? step(event, cursor, order.length) : undefined;
    if (next === undefined) return false;
    cursor = next;
    host.send("row", { row: order[next] });
    return true;
  });

  function chip(name: string, row: number, column: number, item: number) {
    const [text, look] = [short.get(name) ?? name, { class: "rw-chip", title: name }];
    if (!can("chip")) return html("span", look, text);
    const press = (event: Event) => {
      event.stopPropagation();
      host.send("item", { row, column, item });
    };
    return button(text, single(press), { ...look, "aria-label": name });
  }

  function heading({ title, hint, numeric, bars }: Column, column: number) {
    const { sort } = host.state;
    const descending = sort?.column === column ? sort.descending : undefined;
    const toggle = () => host.set({ sort: { column, descending: descending === false } });
    const direction = descending === undefined ? null : descending ? "descending" : "ascending";
    const look = bars ? "rw-number rw-barred" : numeric && "rw-number";
    const attributes = { scope: "col", class: look, "aria-sort": direction };
    return html("th", attributes, button(title, toggle, { class: null, title: hint || null }));
  }

  function drawRows() {
    const { page, sort } = host.state;
    const places = page.rows.map((_, at) => at);
    const ranks = sort && page.columns[sort.column]?.ranks;
    if (ranks) places.sort((a, b) => (ranks[a] - ranks[b]) * (sort.descending ? -1 : 1));
    order = places.map((at) => page.rows[at]);
    const listed = page.columns.flatMap(({ cells }) => cells.filter(Array.isArray).flat());
    const names = [...new Set<string>(listed)];
    const texts = shortenAmong(names, host.width < 600 ? 118 : 158);
    short = new Map(names.map((name, at) => [name, texts[at]]));
    const signed = page.columns.map(({ bars }) => !!bars?.some((length) => (length ?? 0) < 0));
    const lines = places.map((at) => {
      const row = page.rows[at];
      const cells = page.columns.map(({ cells, numeric, bars }, column) => {
        const cell = cells[at];
        if (typeof cell !== "string") {
          const most = host.state.most_chips ?? cell.length;
          const isLong = cell.length > most && cell.join("").length > 5 * most;
          const rest = isLong ? cell.slice(most - 1) : [];
          const chips = cell
            .slice(0, cell.length - rest.length)
            .map((name, item) => chip(name, row, column, item));
          const tally = { class: "rw-chip", title: rest.join(", ") };
          if (rest.length) chips.push(html("span", tally, `+${rest.length}`));
          return html("td", {}, html("div", { class: "rw-chips" }, ...chips));
        }
        const length = bars?.[at];
        const drawn = length != null && bar(length, signed[column]);
        const look = numeric ? "rw-number" : cell.length > 30 && "rw-long";
        return html("td", { class: look }, ...breakable(cell), drawn);
      });
      const line = html("tr", {}, ...cells);
      if (can("pick"))
        line.addEventListener(
          "click",
          single(() => host.send("row", { row })),
        );
      return line;
    });
    const focused = [...head.querySelectorAll("button")].findIndex((b) => b.matches(":focus"));
    if (body.contains(document.activeElement)) scroller.focus({ preventScroll: true });
    fill(head, ...page.columns.map(heading));
    fill(body, ...lines);
    head.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
  }

  return (changed) => {
    const { page, label, height } = host.state;
    assign(scroller, { "aria-label": label, style: `max-height: ${height}px` });
    grid.classList.toggle("rw-narrow", host.width < 420);
    grid.classList.toggle("rw-pickable", can("pick"));
    scroller.hidden = !page.rows.length;
    empty.hidden = page.rows.length > 0;
    empty.textContent = host.state.empty;
    caption.textContent = page.caption;
    more.hidden = !page.more || !host.live;
    if (changed("page", "sort", "actions")) drawRows();
    if (changed("page", "width")) {
      // Names wrap and chips are cut only if that brings every column into sight.
      const overflows = () => scroller.scrollWidth > scroller.clientWidth;
      grid.classList.remove("rw-tight");
      if (grid.classList.toggle("rw-tight", overflows())) {
        grid.classList.toggle("rw-tight", !overflows());
      }
    }
    mark();
    if (changed("sort")) scroller.scrollTop = 0;
    if (changed("marked")) reveal(cursor);
  };
};
