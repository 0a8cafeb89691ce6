import { type Axis, type Frame, formatValue, frame, legendEntry } from "../lib/axes";
import { gestures, type Point } from "../lib/brush";
import { assign, fill, html, svg } from "../lib/dom";
import type { Component } from "../lib/host";
import { guardKeys, step } from "../lib/keys";
import { textWidth } from "../lib/text";
import { tooltip } from "../lib/tooltip";
import { isCloud, paintClouds } from "./cloud";
import { handle } from "./handle";
import { DRAW, type Mark, swatch } from "./marks";

interface State {
  spec: { x: Axis; y: Axis; marks: Mark[]; description: string } | null;
  /** The first marks, if many points, kept apart so that they are sent and painted only once. */
  backdrop: Mark[];
  box: { x: [number, number]; y: [number, number] } | null;
  height: number;
  empty: string;
  actions: string[];
}

/** Something to point at: one item of one mark, and where it is drawn. */
interface Target {
  mark: number;
  item: number;
  at: Point;
}

const REACH = 28;

/** Move the label of a rule to the left of any earlier one that it would cover. */
function staggerLabels(drawing: SVGSVGElement) {
  const placed: { left: number; y: number }[] = [];
  for (const label of drawing.querySelectorAll("text[text-anchor=end]")) {
    const [x, y] = ["x", "y"].map((name) => Number(label.getAttribute(name)));
    const ends = placed.filter((other) => Math.abs(other.y - y) < 13).map(({ left }) => left - 12);
    const end = Math.min(x, ...ends);
    placed.push({ left: end - textWidth(label.textContent ?? ""), y });
    assign(label, { x: end });
  }
}

export const chart: Component<State> = (root, host) => {
  const drawing = svg("svg", { role: "img" });
  const [legend, empty] = [html("div", { class: "rw-legend" }), html("p", { class: "rw-empty" })];
  const [far, near] = [html("canvas"), html("canvas")];
  root.append(far, near, drawing, legend, empty);
  const showHandle = handle(root, (at) => host.send("drag", { at }));
  let painted = "";
  const tip = tooltip(root);
  const ring = svg("circle", { class: "rw-pointed", r: 0 });
  const can = (action: string) => host.live && host.state.actions.includes(action);
  const markOf = (target: Target) => host.state.spec?.marks[target.mark] as Mark;
  let plot: Frame;
  let found: { all: Target[]; pickable: Target[] } | null = null;
  let cursor = -1;
  let anchor: Point | null = null;

  /** Listed when first pointed at, so that a redraw does not pay for it. */
  function targets() {
    if (found) return found;
    const { x, y, left, top, bottom } = plot;
    const all = (host.state.spec?.marks ?? []).flatMap((mark, index) =>
      mark.x && mark.y && (mark.kind !== "line" || mark.label || mark.tips || mark.pickable)
        ? Array.from(mark.x, (value, item) => {
            return { mark: index, item, at: [x(value), y(mark.y[item])] as Point };
          }).filter(({ at }) => at[0] >= left - 1 && at[1] >= top - 1 && at[1] <= bottom + 1)
        : [],
    );
    found = { all, pickable: all.filter((target) => markOf(target).pickable) };
    if (can("brush")) found.pickable.sort((a, b) => a.at[0] - b.at[0]);
    return found;
  }

  function nearest([x, y]: Point, among: Target[]): Target | undefined {
    let [best, least] = [undefined as Target | undefined, REACH];
    for (const target of among) {
      const { kind, horizontal } = markOf(target);
      const long = kind === "bars" || kind === "ranges";
      // Anywhere along a bar or a range counts as near it.
      const dx = (target.at[0] - x) * (long && horizontal ? 0.03 : 1);
      const dy = (target.at[1] - y) * (long && !horizontal ? 0.03 : 1);
      const distance = Math.hypot(dx, dy);
      if (distance <= least) [best, least] = [target, distance];
    }
    return best;
  }

  function point(target: Target | undefined) {
    const { spec } = host.state;
    assign(ring, { r: target ? 6 : 0, cx: target?.at[0], cy: target?.at[1] });
    drawing.style.cursor = target && markOf(target).pickable && can("pick") ? "pointer" : "";
    if (!target || !spec) return tip.hide();
    const [mark, item] = [markOf(target), target.item];
    const reading = (axis: Axis, value: number) =>
      `${axis.title ? `${axis.title}: ` : ""}${formatValue(value, axis)}`;
    const plain = [mark.label, reading(spec.x, mark.x[item]), reading(spec.y, mark.y[item])];
    tip.show(target.at, ...(mark.tips?.[item].split("\n") ?? plain.filter(Boolean)));
  }

  function pick(target: Target | undefined) {
    if (target && markOf(target).pickable) host.send("item", { ...target, at: undefined });
  }

  function brush(a: Point, b: Point) {
    const span = (scale: Frame["x"], side: number) =>
      [scale.invert(a[side]), scale.invert(b[side])].sort((low, high) => low - high);
    host.send("area", { x: span(plot.x, 0), y: span(plot.y, 1) });
  }

  const rubber = gestures(drawing, {
    hover: (at) =>
      point(at ? (nearest(at, targets().pickable) ?? nearest(at, targets().all)) : undefined),
    click(at) {
      const target = nearest(at, targets().pickable);
      if (target) pick(target);
      else if (host.state.box) host.send("area", { x: null, y: null });
    },
    enabled: () => can("brush"),
    brush,
  });

  guardKeys(drawing, (event) => {
    const { all, pickable } = targets();
    const stops = pickable.length ? pickable : all;
    const next = step(event, cursor, stops.length);
    if (next !== undefined) {
      const from = stops[cursor]?.at ?? null;
      anchor = event.shiftKey && can("brush") ? (anchor ?? from) : null;
      cursor = next;
      point(stops[next]);
      if (anchor) {
        const ends = [anchor[0], stops[next].at[0]];
        brush([Math.min(...ends) - 1, plot.top], [Math.max(...ends) + 1, plot.bottom]);
      }
    } else if (event.key === "Enter" || event.key === " ") pick(stops[cursor]);
    else if (event.key === "Escape" && host.state.box) host.send("area", { x: null, y: null });
    else return false;
    return true;
  });
  drawing.addEventListener("blur", () => point(undefined));

  return (changed) => {
    const { spec, backdrop, box, height } = host.state;
    empty.hidden = !!spec;
    empty.textContent = host.state.empty;
    drawing.style.display = legend.style.display = spec ? "" : "none";
    point(undefined);
    if (!spec) {
      far.hidden = near.hidden = true;
      return showHandle(undefined, plot, { title: "", domain: [0, 1] });
    }
    plot = frame(host.width, height, spec.x, spec.y);
    const scales = JSON.stringify([host.width, height, spec.x, spec.y]);
    if (changed("backdrop") || scales !== painted) paintClouds(far, backdrop, plot);
    painted = scales;
    paintClouds(near, spec.marks.filter(isCloud), plot);
    const dragged = spec.marks.find((mark) => mark.draggable && can("drag"));
    const dots = [...backdrop, ...spec.marks].filter((mark) => mark.kind === "points");
    showHandle(dragged, plot, spec.y, dots);
    const { x, y, left, right, bottom } = plot;
    // A nested svg clips marks that lie outside a given domain.
    const area = { x: left - 6, y: 0, width: right - left + 12, height: bottom + 6 };
    const vectors = spec.marks.filter((mark) => mark !== dragged && !isCloud(mark));
    const layers = vectors.map((mark) => {
      const layer = svg("g", {
        [mark.kind === "points" && !mark.hollow ? "fill-opacity" : "opacity"]: mark.opacity,
      });
      for (const element of DRAW[mark.kind](mark, plot)) layer.append(element);
      return layer;
    });
    const clipped = svg("svg", { ...area, viewBox: Object.values(area).join(" ") }, ...layers);
    staggerLabels(clipped);
    if (box) {
      const [xs, ys] = [box.x.map(x), box.y.map(y)];
      const size = { width: Math.abs(xs[1] - xs[0]), height: Math.abs(ys[1] - ys[0]) };
      clipped.append(svg("rect", { class: "rw-brush", x: xs[0], y: Math.min(...ys), ...size }));
    }
    const label = spec.description || `${spec.y.title} by ${spec.x.title}`;
    assign(drawing, { width: host.width, height, "aria-label": label });
    fill(drawing, plot.element, clipped, rubber, ring);

    found = null;
    const named = [...backdrop, ...spec.marks].filter((mark) => mark.label && mark.kind !== "rule");
    fill(
      legend,
      ...named.map((mark) =>
        assign(legendEntry(mark.label, mark.color, swatch(mark), mark.opacity), {
          title: mark.meaning || null,
        }),
      ),
    );
  };
};
