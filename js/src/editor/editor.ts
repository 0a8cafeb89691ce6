import { assign, button, fill, html } from "../lib/dom";
import type { Component } from "../lib/host";
import { guardKeys } from "../lib/keys";
import { type ShapeChart, signed, strongest } from "../lib/shape";
import { surface } from "./surface";

/** Errors as shares of the tolerance, counted from the best model. */
interface Gauge {
  before: number;
  now: number;
  good: boolean;
  verdict: string;
  text: string;
}

interface State {
  chart: ShapeChart | null;
  domain: [number, number];
  unit: string;
  gauge: Gauge | null;
  edits: string[];
  can_undo: boolean;
  reapply: string;
  answers: number;
  height: number;
}

const TRENDS = [
  { trend: "rise", label: "Rise", key: "r", hint: "Never let it fall" },
  { trend: "fall", label: "Fall", key: "f", hint: "Never let it rise" },
  { trend: "flat", label: "Flat", key: "l", hint: "Make it level" },
];
const GAUGE_END = 1.5;
const GAUGE_HINT =
  "How far this model's error lies above the best model's. It is good up to the mark, which is the tolerance.";

export const editor: Component<State> = (root, host) => {
  const drawing = surface(root, host.live, {
    point: (at, effect) => host.send("point", { at, effect }),
    span: showTools,
    key: onKey,
  });
  const trends = TRENDS.map(({ trend, label, key, hint }) =>
    button(label, () => host.send("trend", { trend, span: drawing.span }), {
      title: `${hint} (${key.toUpperCase()})`,
    }),
  );
  const undo = button("Undo", () => host.send("undo"), {
    title: "Take back the last change (Ctrl+Z)",
  });
  const scope = html("span", { class: "rw-hint rw-scope" });
  const tools = html(
    "div",
    { class: "rw-row rw-tools", hidden: !host.live },
    ...trends,
    scope,
    undo,
  );
  const unit = html("p", { class: "rw-hint rw-unit" });
  const gauge = html("div", { class: "rw-gauge", title: GAUGE_HINT, role: "status" });
  const edits = html("div", { class: "rw-edits", role: "group", "aria-label": "Edits" });
  root.append(unit, drawing.element, tools, gauge, edits);
  for (const part of [tools, edits]) guardKeys(part, onKey, false);

  function onKey(event: KeyboardEvent): boolean {
    const key = event.key.toLowerCase();
    const pressed =
      event.ctrlKey || event.metaKey
        ? key === "z" && undo
        : trends[TRENDS.findIndex((each) => each.key === key)];
    if (pressed && host.live) pressed.click();
    return !!pressed;
  }

  function showTools() {
    const { chart } = host.state;
    const own = chart && "stops" in chart ? chart : null;
    trends.forEach((each, at) => {
      each.disabled = !own || (own.ordered < 2 && (at < 2 || own.stops.x.length < 3));
    });
    const [from, to] = drawing.span?.map((at) => own?.stops.texts[at]) ?? [];
    scope.textContent = !own ? "" : from ? `from ${from} to ${to}` : "everywhere";
    undo.disabled = !host.state.can_undo;
  }

  function showGauge({ before, now, good, verdict, text }: Gauge) {
    const share = (error: number) =>
      `${(100 * Math.max(0, Math.min(error, GAUGE_END))) / GAUGE_END}%`;
    const parts = [now, Math.min(before, now), 1].map((error, at) => {
      const part = html("i", { class: ["rw-used", "rw-before", "rw-limit"][at] });
      part.style.width = share(error);
      return part;
    });
    assign(gauge, { "data-good": String(good) });
    const words = html("span", {}, html("b", {}, `${verdict}. `), text);
    fill(gauge, html("span", { class: "rw-track" }, ...parts), words);
  }

  function showEdits() {
    const hadFocus = edits.contains(document.activeElement);
    const chips = host.state.edits.map((text, at) =>
      host.live
        ? button(`${text} ✕`, () => host.send("remove", { at }), {
            class: "rw-chip",
            title: `${text}. Click to remove this edit.`,
            "aria-label": `Remove the edit: ${text}`,
          })
        : html("span", { class: "rw-chip" }, text),
    );
    const { reapply } = host.state;
    fill(edits, ...chips, host.live && reapply && button(reapply, () => host.send("reapply")));
    edits.scrollTop = edits.scrollHeight;
    if (hadFocus) drawing.element.focus();
  }

  return (changed) => {
    const { chart, domain, height } = host.state;
    root.hidden = !chart;
    if (!chart) return;
    if (changed("chart", "domain", "height", "width")) {
      drawing.draw(chart, domain, [host.width, height], host.state.unit);
      const most = "grid" in chart && strongest(chart);
      unit.textContent = most
        ? `Blue ${signed(-most)}, red ${signed(most)}. ${host.state.unit}`
        : host.state.unit;
      unit.title = unit.textContent;
    }
    if (changed("answers")) drawing.settle();
    if (changed("gauge") && host.state.gauge) showGauge(host.state.gauge);
    if (changed("edits", "reapply")) showEdits();
    showTools();
  };
};
