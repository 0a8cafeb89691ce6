import type { Frame, Swatch } from "../lib/axes";
import type { Numbers } from "../lib/codec";
import { svg } from "../lib/dom";
import { type Color, color, shade } from "../lib/palette";
import { textWidth } from "../lib/text";

/** The fields of all the marks of `rashowidgets.plots.chart`; each kind has some of them. */
export interface Mark {
  kind: keyof typeof DRAW;
  label: string;
  /** The label's entry in the glossary, if any. */
  meaning: string;
  color: Color;
  opacity: number;
  tips: string[] | null;
  pickable: boolean;
  x: Numbers;
  y: Numbers;
  low: Numbers;
  high: Numbers;
  /** Shares between 0 and 1 that shade points and cells. */
  shades: Numbers | null;
  at: number;
  width: number;
  size: number;
  dashed: boolean;
  step: boolean;
  hollow: boolean;
  horizontal: boolean;
  draggable: boolean;
}

function trace(xs: Numbers, ys: Numbers, { x, y }: Frame, stepped = false): string {
  let path = "";
  let drawing = false;
  xs.forEach((value, at) => {
    const [px, py] = [x(value), y(ys[at])];
    const known = Number.isFinite(px + py);
    if (known) path += !drawing ? `M${px},${py}` : stepped ? `H${px}V${py}` : `L${px},${py}`;
    drawing = known;
  });
  return path;
}

const known = ({ x, y }: Mark) => [...x.keys()].filter((at) => Number.isFinite(x[at] + y[at]));
const paint = (mark: Mark, at: number, floor = 0) =>
  mark.shades ? shade(mark.color, floor + (1 - floor) * mark.shades[at]) : color(mark.color);
const stroke = (mark: Mark) => ({
  fill: "none",
  stroke: color(mark.color),
  "stroke-width": mark.width,
  "stroke-linejoin": "round",
  "stroke-dasharray": mark.dashed && "5 4",
});

function box(x0: number, x1: number, y0: number, y1: number, fill: string) {
  const [width, height] = [Math.abs(x1 - x0), Math.abs(y1 - y0)];
  const [x, y] = [Math.min(x0, x1), Math.min(y0, y1)];
  return svg("rect", { x, y, width: width > 3 ? width - 1 : width, height, rx: 1, fill });
}

export const DRAW = {
  line: (mark: Mark, frame: Frame) => [
    svg("path", { d: trace(mark.x, mark.y, frame, mark.step), ...stroke(mark) }),
  ],

  band(mark: Mark, frame: Frame) {
    const rows = [...mark.x.keys()].filter((at) => Number.isFinite(mark.low[at] + mark.high[at]));
    const edge = (values: Numbers) =>
      rows.map((at) => `${frame.x(mark.x[at])},${frame.y(values[at])}`);
    const points = [...edge(mark.low), ...edge(mark.high).reverse()].join(" ");
    return [svg("polygon", { points, fill: color(mark.color) })];
  },

  points(mark: Mark, { x, y }: Frame) {
    return known(mark).map((at) => {
      const pen = mark.hollow
        ? { fill: "none", stroke: color(mark.color), "stroke-width": 2 }
        : { fill: paint(mark, at, 0.15) };
      return svg("circle", { cx: x(mark.x[at]), cy: y(mark.y[at]), r: mark.size, ...pen });
    });
  },

  bars: (mark: Mark, { x, y }: Frame) =>
    known(mark).map((at) => {
      const [px, py, half, fill] = [mark.x[at], mark.y[at], mark.width / 2, color(mark.color)];
      const floor = (scale: Frame["x"]) => scale(Math.max(0, Math.min(...scale.domain())));
      return mark.horizontal
        ? box(floor(x), x(px), y(py - half), y(py + half), fill)
        : box(x(px - half), x(px + half), floor(y), y(py), fill);
    }),

  ranges: (mark: Mark, { x, y }: Frame) =>
    known(mark).flatMap((at) => {
      const [cx, cy, low, high] = [x(mark.x[at]), y(mark.y[at]), mark.low[at], mark.high[at]];
      const d = mark.horizontal ? `M${x(low)},${cy}H${x(high)}` : `M${cx},${y(low)}V${y(high)}`;
      const pen = { ...stroke(mark), "stroke-linecap": "round", "stroke-opacity": 0.5 };
      const dot = svg("circle", { cx, cy, r: 3.5, fill: color(mark.color) });
      return Number.isFinite(low + high) ? [svg("path", { d, ...pen }), dot] : [dot];
    }),

  cells: (mark: Mark, { x, y }: Frame) =>
    known(mark).map((at) => {
      const [px, py] = [mark.x[at], mark.y[at]];
      return box(x(px - 0.5), x(px + 0.5), y(py - 0.47), y(py + 0.47), paint(mark, at, 0.04));
    }),

  rule(mark: Mark, { x, y, left, right, top, bottom }: Frame) {
    const at = (mark.horizontal ? y : x)(mark.at);
    const d = mark.horizontal ? `M${left},${at}H${right}` : `M${at},${top}V${bottom}`;
    const flipped = mark.horizontal || at + 5 + textWidth(mark.label) > right;
    const place = mark.horizontal
      ? { x: right, y: at < top + 14 ? at + 13 : at - 5 }
      : { x: flipped ? at - 5 : at + 5, y: top + 9 };
    const attributes = { class: "rw-halo", "text-anchor": flipped ? "end" : "start", ...place };
    return [svg("path", { d, ...stroke(mark) }), svg("text", attributes, mark.label)];
  },
};

export function swatch(mark: Mark): Swatch {
  if (mark.kind === "line") return mark.dashed ? "dashed" : "line";
  if (mark.kind === "points" || mark.kind === "ranges") return mark.hollow ? "ring" : "dot";
  return "area";
}
