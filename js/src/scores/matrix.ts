import { assign, button, fill, html, single } from "../lib/dom";
import type { Component } from "../lib/host";
import { guardKeys, step } from "../lib/keys";
import { shade } from "../lib/palette";

interface Rule {
  text: string;
  /** The text without the variable's name. */
  condition: string;
  share: string;
  points: number[];
}

interface State {
  page: {
    scores: { rank: number; tip: string }[];
    variables: { name: string; share: string; rules: Rule[] }[];
    most: number;
  };
  /** The rank of the chosen score. */
  chosen: number;
  empty: string;
  height: number;
}

export const matrix: Component<State> = (root, host) => {
  const grid = html("table");
  const label = "Points, by rule and score. Arrow keys choose a score.";
  const scroller = html("div", { class: "rw-scroller", role: "group", "aria-label": label }, grid);
  const empty = html("p", { class: "rw-empty" });
  root.append(scroller, empty);
  let cursor = -1;

  function choose(at: number) {
    cursor = at;
    host.send("pick", { rank: host.state.page.scores[at].rank });
  }

  guardKeys(scroller, (event) => {
    const next = host.live ? step(event, cursor, host.state.page.scores.length) : undefined;
    if (next === undefined) return false;
    choose(next);
    return true;
  });
  grid.addEventListener("click", ({ target }) => {
    const at = (target as HTMLElement).dataset.at;
    if (host.live && at) choose(Number(at));
  });

  /** The name of a variable or a rule, with the buttons that narrow the scores by it. */
  function heading(text: string, whole: string, share: string, place: object) {
    const narrow = (sign: string, role: string, title: string) =>
      host.live &&
      button(
        sign,
        single(() => host.send("narrow", { role, ...place })),
        {
          class: `rw-${role}`,
          title,
          "aria-label": title,
        },
      );
    return html(
      "div",
      { class: "rw-label" },
      html("span", { class: "rw-name", title: whole }, text),
      html(
        "span",
        { class: "rw-hint", title: "The share of the matching scores that use it" },
        share,
      ),
      narrow("✓", "uses", `Only scores with ${whole}`),
      narrow("✕", "avoids", `Only scores without ${whole}`),
    );
  }

  function cells({ text, points }: Rule) {
    const { scores, most } = host.state.page;
    return points.map((value, at) => {
      const signed = value > 0 ? `+${value}` : `−${-value}`;
      const title = value ? `${text}: ${signed}\n${scores[at].tip}` : scores[at].tip;
      const cell = html("td", { "data-at": at, title }, value !== 0 && signed);
      const strength = 0.12 + (0.45 * Math.abs(value)) / most;
      if (value) cell.style.background = shade(value > 0 ? "accent" : "bad", strength);
      return cell;
    });
  }

  function drawGrid() {
    const { scores, variables } = host.state.page;
    const ranks = scores.map(({ rank, tip }, at) =>
      html("th", { scope: "col", "data-at": at, title: tip }, String(rank + 1)),
    );
    const groups = variables.map(({ name, share, rules }, variable) => {
      const lines = rules.map((rule, at) => {
        const own = heading(rule.condition, rule.text, rule.share, { variable, rule: at });
        const first =
          !at &&
          html(
            "th",
            { scope: "rowgroup", rowspan: rules.length, class: "rw-variable" },
            heading(name, name, share, { variable }),
          );
        const second = html("th", { scope: "row", class: "rw-rule" }, own);
        return html("tr", {}, first, second, ...cells(rule));
      });
      return html("tbody", {}, ...lines);
    });
    const corner = [
      html("th", { scope: "col", class: "rw-variable" }, "Variable"),
      html("th", { scope: "col", class: "rw-rule" }, "Rule"),
    ];
    if (grid.contains(document.activeElement)) scroller.focus({ preventScroll: true });
    fill(grid, html("thead", {}, html("tr", {}, ...corner, ...ranks)), ...groups);
    scroller.scrollTo(0, 0);
  }

  function mark() {
    cursor = host.state.page.scores.findIndex(({ rank }) => rank === host.state.chosen);
    for (const cell of grid.querySelectorAll<HTMLElement>("[data-at]")) {
      cell.classList.toggle("rw-chosen", cell.dataset.at === String(cursor));
    }
    const head = grid.querySelector<HTMLElement>("th.rw-chosen");
    const fixed = grid.querySelector("thead .rw-rule")?.getBoundingClientRect();
    if (!head || !fixed) return;
    const { left, right } = head.getBoundingClientRect();
    const end = scroller.getBoundingClientRect().left + scroller.clientWidth;
    scroller.scrollLeft += Math.min(left - fixed.right, Math.max(0, right - end));
  }

  return (changed) => {
    const { page, height } = host.state;
    assign(scroller, { style: `max-height: ${height}px` });
    grid.classList.toggle("rw-pickable", host.live);
    scroller.hidden = !page.variables.length;
    empty.hidden = !scroller.hidden;
    empty.textContent = host.state.empty;
    if (changed("page")) drawGrid();
    mark();
  };
};
