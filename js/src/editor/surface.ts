import type { Frame } from "../lib/axes";
import { assign, fill, pointer, svg } from "../lib/dom";
import { guardKeys, step } from "../lib/keys";
import { drawPair, drawSingle, type ShapeChart, type Single, signed } from "../lib/shape";
import { tooltip } from "../lib/tooltip";

export type Span = [number, number];

interface Listeners {
  point(at: number, effect: number): void;
  /** The marked range has changed. */
  span(): void;
  /** Any other key. True if it was used. */
  key(event: KeyboardEvent): boolean;
}

const GRIP = 12; // pixels from the curve within which a drag moves it
const NUDGES = 40; // arrow presses from the bottom of the chart to its top
const HELP =
  "Left and right arrows move along it, and with Shift mark a range. Up and down arrows move the point. R, F and L make it rise, fall or lie flat. Ctrl+Z undoes.";

/** The chart that is dragged. It previews a move until `settle` says that Python has answered. */
export function surface(root: HTMLElement, live: boolean, on: Listeners) {
  const element = svg("svg", { role: "application" });
  const overlay = svg("g");
  const tip = tooltip(root);
  let chart: ShapeChart | null = null;
  let plot: Frame;
  let cursor = 0;
  let span: Span | null = null;
  let moved: number | null = null;
  let gesture: "move" | "mark" | null = null;
  let startY = 0;
  let isHovered = false;

  const single = () => (chart && "stops" in chart ? chart : null);
  const place = ({ stops }: Single, at: number): [number, number] => [
    plot.x(stops.x[at]),
    plot.y(at === cursor && moved !== null ? moved : stops.y[at]),
  ];
  const nearest = ({ stops }: Single, x: number) => {
    const gaps = stops.x.map((at) => Math.abs(plot.x(at) - x));
    return gaps.indexOf(Math.min(...gaps));
  };
  const rounded = (effect: number) => {
    const [low, high] = plot.y.domain();
    const unit = 10 ** Math.floor(Math.log10((high - low) / 100));
    return Number((Math.round(effect / unit) * unit).toPrecision(12));
  };

  function drawOverlay() {
    const own = single();
    fill(overlay);
    if (!own) return;
    if (span && span[0] !== span[1]) {
      const [from, to] = span.map((at) => plot.x(own.stops.x[at])).sort((a, b) => a - b);
      const box = { x: from, y: plot.top, width: to - from, height: plot.bottom - plot.top };
      overlay.append(svg("rect", { class: "rw-brush", ...box }));
    }
    if (moved !== null && own.curve && cursor < own.ordered) {
      const around = [cursor - 1, cursor, cursor + 1].filter((at) => at >= 0 && at < own.ordered);
      const points = around.map((at) => place(own, at)).join(" ");
      overlay.append(svg("polyline", { class: "rw-moving", points }));
    }
    const isActive = isHovered || moved !== null || element.matches(":focus-visible");
    for (const at of [...own.pins, ...(isActive ? [cursor] : [])]) {
      const [cx, cy] = place(own, at);
      const isCursor = isActive && at === cursor;
      overlay.append(
        svg("circle", { class: isCursor ? "rw-grip" : "rw-pin", cx, cy, r: isCursor ? 6 : 3.5 }),
      );
    }
  }

  function explain(own: Single) {
    const { texts, y, low, high } = own.stops;
    const band =
      low && high ? [`Good models: ${signed(low[cursor])} to ${signed(high[cursor])}`] : [];
    tip.show(
      place(own, cursor),
      `${own.name}: ${texts[cursor]}`,
      `Effect ${signed(moved ?? y[cursor])}`,
      ...band,
    );
  }

  function explainCell(at: [number, number]) {
    if (!chart || !("grid" in chart)) return;
    const column = Math.round(plot.x.invert(at[0]));
    const row = chart.grid.length - 1 - Math.round(plot.y.invert(at[1]));
    if (!chart.filled[row]?.[column]) return tip.hide();
    const [across, up] = [column, row].map((cell, side) => {
      const pair = chart as Exclude<ShapeChart, Single>;
      return `${pair.titles[side]}: ${pair.texts[side][cell]}`;
    });
    tip.show(at, `Effect ${signed(chart.grid[row][column])}`, across, up);
  }

  const isOnCurve = (own: Single, [x, y]: [number, number]) => {
    const at = nearest(own, x);
    return Math.abs(plot.y(own.stops.y[at]) - y) <= GRIP;
  };

  function mark(next: Span | null) {
    span = next;
    drawOverlay();
    on.span();
  }

  element.addEventListener("pointerdown", (event) => {
    const [own, at] = [single(), pointer(event, element)];
    if (!own || !live || event.button) return;
    element.setPointerCapture(event.pointerId);
    [cursor, startY] = [nearest(own, at[0]), at[1]];
    gesture = isOnCurve(own, at) || !own.ordered ? "move" : "mark";
    const first = Math.min(cursor, own.ordered - 1);
    if (gesture === "mark") mark([first, first]);
  });
  element.addEventListener("pointermove", (event) => {
    const [own, at] = [single(), pointer(event, element)];
    if (!own) return explainCell(at);
    isHovered = true;
    if (gesture === "move") {
      const y = Math.max(plot.top, Math.min(plot.bottom, at[1]));
      if (moved !== null || Math.abs(at[1] - startY) > 2) moved = rounded(plot.y.invert(y));
    } else if (moved === null) {
      cursor = nearest(own, at[0]);
      if (gesture === "mark" && span) mark([span[0], Math.min(cursor, own.ordered - 1)]);
      if (live)
        element.style.cursor = isOnCurve(own, at) || !own.ordered ? "ns-resize" : "col-resize";
    }
    drawOverlay();
    explain(own);
  });
  element.addEventListener("pointerup", () => {
    if (gesture === "move" && moved !== null) on.point(cursor, moved);
    gesture = null;
    tip.hide();
  });
  element.addEventListener("pointercancel", () => {
    gesture = moved = null;
    drawOverlay();
  });
  for (const name of ["pointerleave", "blur", "focus"]) {
    element.addEventListener(name, () => {
      isHovered = false;
      tip.hide();
      drawOverlay();
    });
  }

  let isNudging = false;
  guardKeys(element, (event) => {
    const own = single();
    if (!own || !live) return on.key(event);
    const nudge = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    const next = step(event, cursor, own.stops.x.length);
    if (nudge) {
      const [low, high] = plot.y.domain();
      moved = rounded((moved ?? own.stops.y[cursor]) + (nudge * (high - low)) / NUDGES);
      isNudging = true;
    } else if (next !== undefined) {
      const isMarking = event.shiftKey && Math.max(cursor, next) < own.ordered;
      const from = span && span[1] === cursor ? span[0] : cursor;
      [cursor, moved] = [next, null];
      mark(isMarking ? [from, next] : null);
    } else if (event.key === "Escape") mark(null);
    else return on.key(event);
    drawOverlay();
    explain(own);
    return true;
  });
  element.addEventListener("keyup", () => {
    if (isNudging && moved !== null) on.point(cursor, moved);
    isNudging = false;
  });

  return {
    element,
    /** The marked stops, in order, or null for the whole shape. */
    get span(): Span | null {
      return span && span[0] !== span[1] ? [Math.min(...span), Math.max(...span)] : null;
    },
    settle() {
      if (!isNudging && gesture !== "move") moved = null;
      drawOverlay();
    },
    draw(next: ShapeChart, domain: [number, number], size: [number, number], unit: string) {
      const before = single();
      chart = next;
      if (before?.name !== next.name || before.stops.x.length !== single()?.stops.x.length) {
        [cursor, span, moved] = [0, null, null];
      }
      plot = "grid" in next ? drawPair(next, size, true) : drawSingle(next, domain, size, unit);
      const label =
        "grid" in next ? `Heat map of ${next.name}` : `The shape of ${next.name}. ${HELP}`;
      assign(element, { width: size[0], height: size[1], "aria-label": label });
      element.style.cursor = "";
      fill(element, plot.element, overlay);
      drawOverlay();
    },
  };
}
