import { type Axis, type Frame, formatValue, frame } from "./axes";
import { svg } from "./dom";
import { shade } from "./palette";
import { shorten, textWidth } from "./text";
import "./shape.css";

/** Places run from 0 to 1. `was` is the shape before the edits. */
export interface Series {
  x: number[];
  y: number[];
  low: number[] | null;
  high: number[] | null;
  was: number[] | null;
}

/** These mirror `ShapeCharts.describe` in rashowidgets/plots/additive/charts.py. */
export interface Single {
  name: string;
  title: string;
  ticks: [number, string][];
  rows: [number, number, number][];
  curve: Series | null;
  stops: Series & { texts: string[] };
  /** How many of the first stops are in a rising order. */
  ordered: number;
  pins: number[];
  edited: boolean;
}

export interface Pair {
  name: string;
  titles: [string, string];
  texts: [string[], string[]];
  grid: number[][];
  filled: boolean[][];
}

export type ShapeChart = Single | Pair;

export function signed(effect: number): string {
  const text = formatValue(Math.abs(effect) < 1e-7 ? 0 : Math.abs(effect));
  return text === "0" ? text : `${effect < 0 ? "−" : "+"}${text}`;
}

/** Draw a variable's shape. The titles are left out if `unit` is empty. */
export function drawSingle(
  chart: Single,
  domain: [number, number],
  [width, height]: [number, number],
  unit: string,
): Frame {
  const across: Axis = { title: unit && chart.title, domain: [-0.02, 1.02], categories: [] };
  const plot = frame(width, height, across, { title: unit && "Effect", domain }, 6);
  const { x, y, bottom, element } = plot;
  const path = (xs: number[], ys: number[]) => xs.map((at, i) => `${x(at)},${y(ys[i])}`);
  // An inner svg cuts off what lies beyond the scale.
  const box = { x: 0, y: plot.top - 4, width, height: bottom - plot.top + 4 };
  const marks = svg("svg", { class: "rw-shape", ...box, viewBox: Object.values(box).join(" ") });

  const tallest = Math.max(...chart.rows.map(([, , share]) => share));
  for (const [from, to, share] of chart.rows) {
    const tall = Math.max(1, (0.15 * (bottom - plot.top) * share) / tallest);
    const wide = Math.min(26, Math.max(1, x(to) - x(from) - 1));
    const left = x((from + to) / 2) - wide / 2;
    marks.append(
      svg("rect", { class: "rw-rows", x: left, y: bottom - tall, width: wide, height: tall }),
    );
  }
  marks.append(
    svg("line", { class: "rw-zero", x1: plot.left, x2: plot.right, y1: y(0), y2: y(0) }),
  );
  const { curve, stops } = chart;
  if (curve?.low && curve.high) {
    const edge = [...path(curve.x, curve.low), ...path(curve.x, curve.high).reverse()];
    marks.append(svg("polygon", { class: "rw-band", points: edge.join(" ") }));
  }
  if (curve?.was)
    marks.append(svg("polyline", { class: "rw-was", points: `${path(curve.x, curve.was)}` }));
  if (curve)
    marks.append(svg("polyline", { class: "rw-curve", points: `${path(curve.x, curve.y)}` }));
  const room = curve ? 10 : (plot.right - plot.left) / stops.x.length;
  const half = Math.min(unit ? 7 : 4, Math.max(0.5, room / 2 - 1));
  for (let at = curve ? chart.ordered : 0; at < stops.x.length; at++) {
    const cx = x(stops.x[at]);
    if (stops.low && stops.high) {
      const [top, base] = [y(stops.high[at]), y(stops.low[at])];
      marks.append(
        svg("rect", {
          class: "rw-band",
          x: cx - half,
          y: top,
          width: 2 * half,
          height: base - top,
        }),
      );
    }
    if (stops.was) {
      const was = y(stops.was[at]);
      marks.append(
        svg("line", { class: "rw-was", x1: cx - half - 2, x2: cx + half + 2, y1: was, y2: was }),
      );
    }
    marks.append(
      svg("circle", { class: "rw-level", cx, cy: y(stops.y[at]), r: Math.max(1.5, 0.65 * half) }),
    );
  }

  // From the right, so that "missing" is never the label that gives way.
  let taken = Number.POSITIVE_INFINITY;
  for (const [at, full] of [...chart.ticks].reverse()) {
    const text = curve ? full : shorten(full, Math.max(room - 4, 40));
    const wide = textWidth(text) / 2;
    const middle = Math.max(wide, Math.min(x(at), width - wide));
    if (middle + wide > taken - 5) continue;
    taken = middle - wide;
    element.append(svg("text", { x: middle, y: bottom + 14, "text-anchor": "middle" }, text));
  }
  return { ...plot, element: svg("g", {}, element, marks) };
}

/** The largest effect of a pair where there are rows. */
export function strongest({ grid, filled }: Pair): number {
  return Math.max(
    1e-12,
    ...grid.flatMap((row, r) => row.map((e, c) => +filled[r][c] * Math.abs(e))),
  );
}

/** Draw a pair as a heat map, blank where there are no rows. */
export function drawPair(chart: Pair, [width, height]: [number, number], titled: boolean): Frame {
  const [across, up] = chart.texts.map((texts, side): Axis => {
    const names = side ? texts.map((text) => shorten(text, titled ? 90 : 40)).reverse() : texts;
    const title = titled ? chart.titles[side] : "";
    return { title, domain: [-0.5, texts.length - 0.5], categories: names };
  });
  const plot = frame(width, height, across, up, 6);
  for (const line of plot.element.querySelectorAll("line:not(.rw-baseline)")) line.remove();
  const [cells, most, last] = [svg("g"), strongest(chart), chart.grid.length - 1];
  const size = { width: plot.x(1) - plot.x(0), height: plot.y(1) - plot.y(0) };
  chart.grid.forEach((row, r) => {
    row.forEach((effect, c) => {
      if (!chart.filled[r][c]) return;
      const paint = shade(effect < 0 ? "accent" : "bad", 0.06 + (0.94 * Math.abs(effect)) / most);
      const corner = { x: plot.x(c - 0.5), y: plot.y(last - r - 0.5) };
      cells.append(
        svg("rect", { ...corner, ...size, fill: paint, "shape-rendering": "crispEdges" }),
      );
    });
  });
  return { ...plot, element: svg("g", {}, plot.element, cells) };
}
