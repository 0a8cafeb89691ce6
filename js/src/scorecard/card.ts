import { assign, button, fill, html } from "../lib/dom";
import type { Component } from "../lib/host";
import { guardKeys } from "../lib/keys";
import { printAlone } from "./print";

interface Card {
  title: string;
  rules: { text: string; points: number }[];
  /** For each variable, the lists of its rules that can hold together. */
  ways: number[][][];
  risks: { total: number; predicted: string; observed: string; rows: string }[];
  note: string;
}

interface State {
  card: Card | null;
  empty: string;
  height: number;
}

const HINTS = {
  Total: "The sum of the ticked points",
  Predicted: "The chance that the score gives to this total",
  Observed: "The share among the rows with this total",
  Rows: "How many rows have this total. With few, the observed share says little.",
};

const whole = (value: number) => String(value).replace("-", "−");

export const card: Component<State> = (root, host) => {
  const [rules, risks] = [html("table", { class: "rw-rules" }), html("table")];
  const scroller = html("div", { class: "rw-scroller", role: "group" }, risks);
  const [total, note] = [html("output"), html("p", { class: "rw-hint" })];
  const result = html("span", { class: "rw-result", role: "status" });
  const print = () => printAlone(host.state.card?.title ?? "", [rules, risks, note]);
  const line = html("div", { class: "rw-row" }, result, button("Print", print));
  const sheet = html("div", {}, rules, line, scroller, note);
  const empty = html("p", { class: "rw-empty" });
  root.append(sheet, empty);
  assign(scroller, { "aria-label": "The chance for each total" });
  guardKeys(scroller);
  guardKeys(sheet, undefined, false);
  let boxes: HTMLInputElement[] = [];

  /** "age > 60" also ticks "age > 40", and clears "age <= 30". */
  function reconcile({ ways }: Card, changed: number) {
    const own = ways.find((lists) => lists.flat().includes(changed)) ?? [];
    const siblings = [...new Set(own.flat())];
    const cost = (way: number[]) =>
      siblings
        .filter((at) => way.includes(at) !== boxes[at].checked)
        .reduce((sum, at) => sum + (at === changed ? boxes.length : 1), 0);
    const [nearest] = [...own].sort((one, other) => cost(one) - cost(other));
    for (const at of siblings) boxes[at].checked = nearest.includes(at);
  }

  function addUp(shown: Card) {
    const sum = shown.rules.reduce((sum, { points }, at) => sum + points * +boxes[at].checked, 0);
    const place = shown.risks.findIndex((risk) => risk.total === sum);
    total.textContent = whole(sum);
    result.textContent = `${shown.title}: ${shown.risks[place].predicted}`;
    const lines = [...risks.tBodies[0].rows];
    for (const [at, each] of lines.entries())
      assign(each, { "aria-current": at === place || null });
    scroller.scrollTop = lines[place].offsetTop - scroller.clientHeight / 2;
  }

  function drawRules(shown: Card) {
    const ticked = new Set(boxes.filter((box) => box.checked).map((box) => box.value));
    boxes = shown.rules.map(({ text }, at) => {
      const box = html("input", { type: "checkbox", value: text });
      box.checked = ticked.has(text);
      box.addEventListener("change", () => {
        reconcile(shown, at);
        addUp(shown);
      });
      return box;
    });
    for (const [at, box] of boxes.entries()) if (box.checked) reconcile(shown, at);
    const lines = shown.rules.map(({ text, points }, at) =>
      html(
        "tr",
        {},
        html("td", {}, html("label", {}, boxes[at], text)),
        html("td", {}, points > 0 ? `+${points}` : whole(points)),
      ),
    );
    const head = html("tr", {}, html("th", {}, "Tick what holds"), html("th", {}, "Points"));
    const foot = html("tr", {}, html("th", { scope: "row" }, "Total"), html("td", {}, total));
    fill(rules, html("thead", {}, head), html("tbody", {}, ...lines), html("tfoot", {}, foot));
  }

  function drawRisks(shown: Card) {
    const head = Object.entries(HINTS).map(([text, title]) => html("th", { title }, text));
    const lines = shown.risks.map(({ total, predicted, observed, rows }) =>
      html("tr", {}, ...[whole(total), predicted, observed, rows].map((t) => html("td", {}, t))),
    );
    fill(risks, html("thead", {}, html("tr", {}, ...head)), html("tbody", {}, ...lines));
  }

  return (changed) => {
    const { card: shown, height } = host.state;
    sheet.hidden = !shown;
    empty.hidden = !!shown;
    empty.textContent = host.state.empty;
    if (!shown) return;
    if (changed("card")) {
      drawRules(shown);
      drawRisks(shown);
      note.textContent = shown.note;
    }
    const used = rules.offsetHeight + line.offsetHeight + note.offsetHeight;
    scroller.style.maxHeight = `${Math.max(height - used, 100)}px`;
    addUp(shown);
  };
};
