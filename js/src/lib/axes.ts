import { format } from "d3-format";
import { type ScaleContinuousNumeric, scaleLinear, scaleLog } from "d3-scale";
import { html, svg } from "./dom";
import { type Color, color } from "./palette";
import { shorten, shortenAmong, textWidth } from "./text";

/** Mirrors `rashowidgets.plots.chart.Axis`. */
export interface Axis {
  title: string;
  /** Shown on hovering over the title. */
  meaning?: string;
  domain: [number, number];
  log?: boolean;
  integer?: boolean;
  percent?: boolean;
  /** Names for the positions 0, 1, 2...; on the vertical axis the first is at the top. */
  categories?: string[] | null;
}

export type Scale = ScaleContinuousNumeric<number, number>;

export interface Frame {
  x: Scale;
  y: Scale;
  left: number;
  right: number;
  top: number;
  bottom: number;
  /** Grid, ticks and titles: append it first. */
  element: SVGGElement;
}

/** A number for a tooltip or a label. */
export function formatValue(value: number, axis?: Axis): string {
  if (axis?.categories) return axis.categories[Math.round(value)] ?? "";
  if (axis?.percent) return format(".1~%")(value);
  // On a narrow axis far from zero, three digits would make different places read alike.
  const span = axis && !axis.log ? Math.abs(axis.domain[1] - axis.domain[0]) : Math.abs(value);
  const digits = 3 + Math.min(6, Math.max(0, Math.round(Math.log10(Math.abs(value) / span)) || 0));
  const whole = Math.abs(value) >= 10 ** (digits - 1) && Math.abs(value) < 1e12;
  const isPlain = Math.abs(value) >= 1e-9 && Math.abs(value) < 1e12;
  return format(whole ? ",.0f" : `,.${digits}~${isPlain ? "r" : "g"}`)(value);
}

/** "10¹²". */
function power(value: number): string {
  const digits = [...String(Math.round(Math.log10(value)))];
  return `10${digits.map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(digit)]).join("")}`;
}

function ticks(axis: Axis, scale: Scale, count: number): [number, string][] {
  if (axis.categories) return axis.categories.map((name, at) => [at, name]);
  const decades = axis.log ? Math.log10(axis.domain[1] / axis.domain[0]) : 0;
  if (decades > 1.5) {
    const powers = scale.ticks(count).filter((value) => /^1e/.test(value.toExponential()));
    const label = format(axis.percent ? "~%" : ",~r");
    return powers.map((value) => [value, value < 1e7 ? label(value) : power(value)]);
  }
  const linear = scaleLinear(axis.domain, [0, 1]);
  const label = linear.tickFormat(count, axis.percent ? "%" : undefined);
  const values = linear.ticks(count);
  if (!axis.integer) return values.map((value) => [value, label(value)]);
  return values.filter(Number.isInteger).map((value) => [value, format(",d")(value)]);
}

/** Lay out a plot: margins that fit the labels, two scales, a quiet grid and the axis titles. */
export function frame(width: number, height: number, across: Axis, up: Axis, inset = 12): Frame {
  const [top, right, bottom] = [8, width - inset, height - (across.title ? 38 : 22)];
  const y: Scale = (up.log ? scaleLog() : scaleLinear()).domain(up.domain);
  y.range(up.categories ? [top, bottom] : [bottom, top]);
  const named = ticks(up, y, Math.max(2, (bottom - top) / 42));
  const short = shortenAmong(
    named.map(([, text]) => text),
    width * 0.36,
  );
  const yTicks = named.map(([value, text], at) => [value, short[at], text] as const);
  const left = Math.max(8, ...yTicks.map(([, text]) => textWidth(text))) + (up.title ? 30 : 10);
  const x: Scale = (across.log ? scaleLog() : scaleLinear()).domain(across.domain);
  x.range([left, right]);

  const element = svg("g", { class: "rw-axes", "aria-hidden": true });
  let lastY = Number.NEGATIVE_INFINITY;
  for (const [value, text, full] of yTicks) {
    if (Math.abs(y(value) - lastY) < 11) continue;
    lastY = y(value);
    const label = svg("text", { x: left - 7, y: lastY, dy: "0.32em", "text-anchor": "end" }, text);
    if (text !== full) label.append(svg("title", {}, full));
    element.append(svg("line", { x1: left, x2: right, y1: lastY, y2: lastY }), label);
  }
  const xTicks = ticks(across, x, Math.max(2, (right - left) / (across.integer ? 44 : 80)));
  const room = Math.max(48, (right - left) / xTicks.length - 6);
  let taken = Number.NEGATIVE_INFINITY;
  for (const [value, full] of xTicks) {
    const text = across.categories ? shorten(full, room) : full;
    const half = textWidth(text) / 2;
    const middle = Math.min(x(value), width - half);
    if (middle - half < taken + 4) continue;
    taken = middle + half;
    element.append(svg("text", { x: middle, y: bottom + 15, "text-anchor": "middle" }, text));
  }
  const title = ({ title: text, meaning }: Axis, length: number, transform: string) =>
    svg(
      "text",
      { class: "rw-axis-title", transform },
      shorten(text, length, 11.5),
      meaning && svg("title", {}, `${text}. ${meaning}`),
    );
  // A title that is wider than the plot reaches under the labels on the left.
  const center = Math.min((left + right) / 2, width - textWidth(across.title, 11.5) / 2);
  element.append(
    svg("line", { class: "rw-baseline", x1: left, x2: right, y1: bottom, y2: bottom }),
    title(across, width, `translate(${Math.max(center, width / 2)},${height - 5})`),
    title(up, bottom, `translate(11,${(top + bottom) / 2}) rotate(-90)`),
  );
  return { x, y, left, right, top, bottom, element };
}

export type Swatch = "dot" | "ring" | "line" | "dashed" | "area";

/** One entry for an element of class `rw-legend`. */
export function legendEntry(label: string, which: Color, swatch: Swatch, opacity = 1) {
  const sample = html("i", { class: `rw-swatch rw-swatch-${swatch}` });
  sample.style.color = color(which);
  if (opacity < 1) sample.style.opacity = String(Math.max(0.5, opacity));
  return html("span", {}, sample, label);
}
