import { legendEntry } from "../lib/axes";
import { assign, button, fill, html, pointer, svg } from "../lib/dom";
import type { Component } from "../lib/host";
import { guardKeys, step } from "../lib/keys";
import { type Color, shade } from "../lib/palette";
import { shorten, textWidth } from "../lib/text";
import { tooltip } from "../lib/tooltip";

/** Mirrors `rashowidgets.plots.trees.sets.Segment`. `left` and `share` are parts of the full width. */
interface Segment {
  level: number;
  left: number;
  share: number;
  rule: string;
  lines: string[];
  place: string;
  count: string;
  color: Color;
}

interface State {
  segments: Segment[];
  levels: string[];
  trail: string[];
  legend: [string, Color][];
  empty: string;
}

const [GUTTER, BAND] = [30, 100];

/** As much as fits: the rule on one line or two, or on its side, and then the details. */
function words({ rule, lines, place, count }: Segment, width: number) {
  const fits = (text: string) => textWidth(text) <= width - 8;
  if (width < 13) return [];
  if (width < 62 && !lines.every(fits)) {
    const turned = width < 26 ? lines.slice(0, 1) : lines;
    return turned.map((line, at) => {
      const across = width / 2 + 3 + (at - (turned.length - 1) / 2) * 12;
      const look = { class: "rw-small", transform: `translate(${across},${BAND - 7}) rotate(-90)` };
      return svg("text", look, shorten(line, BAND - 10, 10));
    });
  }
  const head = fits(rule) ? [rule] : lines.map((line) => shorten(line, width - 8));
  return [...head, ...[place, count].filter(fits)].map((line, at) =>
    svg("text", { x: 4, y: 15 + at * 14, class: at >= head.length && "rw-small rw-aside" }, line),
  );
}

export const icicle: Component<State> = (root, host) => {
  const trail = html("div", { class: "rw-trail" });
  const drawing = svg("svg", { role: "img", "aria-label": "The trees by their first splits" });
  const [legend, empty] = [html("div", { class: "rw-legend" }), html("p", { class: "rw-empty" })];
  const outline = svg("rect", { class: "rw-pointed", height: BAND - 3, rx: 3 });
  root.append(trail, drawing, legend, empty);
  const tip = tooltip(root);
  let pointed: Segment | undefined;
  const span = () => host.width - GUTTER;
  const band = (level: number) => host.state.segments.filter((segment) => segment.level === level);
  const find = (level: number, at: number) =>
    band(level).find((segment) => segment.left <= at && at <= segment.left + segment.share);

  function point(segment: Segment | undefined) {
    pointed = segment;
    drawing.style.cursor = segment && host.live ? "pointer" : "";
    assign(outline, { width: 0 });
    if (!segment) return tip.hide();
    const [x, y, width] = [
      GUTTER + segment.left * span(),
      segment.level * BAND + 1,
      segment.share * span(),
    ];
    assign(outline, { x, y, width: Math.max(1, width - 1) });
    const share = segment.share < 0.001 ? "under 0.1" : (100 * segment.share).toFixed(1);
    const anchor: [number, number] = [x + width / 2, y + trail.offsetHeight + 8];
    tip.show(anchor, segment.rule, segment.place, `${segment.count}, ${share}% of those shown`);
  }

  function under(event: MouseEvent) {
    const [x, y] = pointer(event, drawing);
    return find(Math.floor(y / BAND), (x - GUTTER) / span());
  }

  function open(segment: Segment | undefined) {
    if (segment && host.live) host.send("segment", { at: host.state.segments.indexOf(segment) });
  }

  drawing.addEventListener("pointermove", (event) => point(under(event)));
  drawing.addEventListener("click", (event) => event.detail < 2 && open(under(event)));
  for (const name of ["pointerleave", "blur"]) {
    drawing.addEventListener(name, () => point(undefined));
  }
  guardKeys(trail, undefined, false);
  guardKeys(drawing, (event) => {
    const climb = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const row = band(pointed?.level ?? 0);
    const next = step(event, pointed ? row.indexOf(pointed) : -1, row.length);
    if (climb && pointed) point(find(pointed.level + climb, pointed.left + 1e-9) ?? pointed);
    else if (next !== undefined) point(row[next]);
    else if (event.key === "Enter" || event.key === " ") open(pointed);
    else if (["Escape", "Backspace"].includes(event.key) && host.state.trail.length) {
      host.send("back", { kept: host.state.trail.length - 1 });
    } else return false;
    return true;
  });

  function drawSegment(segment: Segment) {
    const { level, left, share, color } = segment;
    const [x, y, width] = [GUTTER + left * span(), level * BAND + 1, share * span()];
    const size = { width: width > 3 ? width - 1 : width, height: BAND - 3, rx: width > 12 ? 3 : 0 };
    const box = svg("rect", { ...size, fill: shade(color, color === "muted" ? 0.2 : 0.44) });
    return svg("g", { transform: `translate(${x},${y})` }, box, ...words(segment, width));
  }

  function drawTrail() {
    const hadFocus = trail.contains(document.activeElement);
    const steps = ["All trees", ...host.state.trail].map((text, kept, all) =>
      kept === all.length - 1 || !host.live
        ? html("span", { class: "rw-chip", title: text }, text)
        : button(text, () => host.send("back", { kept }), { class: "rw-chip", title: text }),
    );
    fill(trail, ...steps.flatMap((element, at) => [at > 0 && "›", element]));
    if (hadFocus) drawing.focus({ preventScroll: true });
  }

  return (changed) => {
    const { segments, levels } = host.state;
    point(undefined);
    if (changed("trail")) drawTrail();
    empty.textContent = host.state.empty;
    empty.hidden = segments.length > 0;
    assign(drawing, { width: host.width, height: segments.length ? levels.length * BAND : 1 });
    const names = levels.map((text, at) => svg("text", { y: (at + 0.5) * BAND + 3 }, text));
    fill(drawing, svg("g", { class: "rw-axes" }, ...names), ...segments.map(drawSegment), outline);
    fill(legend, ...host.state.legend.map(([name, color]) => legendEntry(name, color, "area")));
  };
};
