import { button, fill, html, pointer, svg } from "../lib/dom";
import type { Component } from "../lib/host";
import { guardKeys, step } from "../lib/keys";
import { color, shade } from "../lib/palette";
import { shorten } from "../lib/text";
import { tooltip } from "../lib/tooltip";

/** Mirrors `rashowidgets.plots.trees.drawing.Node`. */
interface Node {
  lines: string[];
  tip: string[];
  parent: number | null;
  answer: string;
  answer_at: [number, number];
  thickness: number;
  x: number;
  y: number;
  width: number;
  color: number | null;
  note: string;
  faded: boolean;
}

interface Figure {
  nodes: Node[];
  width: number;
  height: number;
  title: string;
  caption: string;
  button: string;
  rules: string[];
}

interface State {
  figures: Figure[];
  empty: string;
}

const LINE = 13;
/** A tree shrinks this far to fit, and scrolls beyond that. */
const SMALLEST_SCALE = 0.7;

function branch(node: Node, from: Node) {
  const bend = 0.55 * (node.y - from.y);
  const d = `M${from.x},${from.y}C${from.x},${from.y + bend} ${node.x},${node.y - bend} ${node.x},${node.y}`;
  const place = { x: node.answer_at[0], y: node.answer_at[1] + 4, "text-anchor": "middle" };
  return svg(
    "g",
    { class: node.faded && "rw-faded" },
    svg("path", { d, stroke: color(node.color ?? "muted"), "stroke-width": node.thickness }),
    svg("text", { class: "rw-small rw-halo", ...place }, node.answer),
  );
}

function box({ lines, x, y, width, color: tint, note, faded }: Node) {
  const height = lines.length * LINE + 7;
  const frame = { x: -width / 2, y: -height / 2, width, height, rx: tint === null ? 4 : 10 };
  const paint = { fill: shade(tint ?? "muted", tint === null ? 0 : faded ? 0.08 : 0.28) };
  return svg(
    "g",
    { transform: `translate(${x},${y})`, class: `rw-node${faded ? " rw-faded" : ""}` },
    svg("rect", { ...frame, ...paint, stroke: color(tint ?? "muted") }),
    ...lines.map((line, at) =>
      svg("text", { y: (at - (lines.length - 1) / 2) * LINE + 4 }, shorten(line, width)),
    ),
    note && svg("text", { class: "rw-small", y: height / 2 + 12 }, note),
  );
}

export const tree: Component<State> = (root, host) => {
  const [shelf, empty] = [html("div", { class: "rw-shelf" }), html("p", { class: "rw-empty" })];
  root.append(shelf, empty);
  const tip = tooltip(root);
  guardKeys(root, undefined, false);

  function drawing({ nodes, width, height, rules }: Figure) {
    const style = `width: clamp(${SMALLEST_SCALE * width}px, 100%, ${width}px)`;
    const boxes = nodes.map(box);
    const picture = svg(
      "svg",
      { style, viewBox: `0 0 ${width} ${height}` },
      ...nodes.map((node) => node.parent !== null && branch(node, nodes[node.parent])),
      ...boxes,
    );
    const label = `Decision tree: ${rules.join("; ")}`;
    const scroller = html("div", { class: "rw-scroll", role: "img", "aria-label": label }, picture);
    boxes.forEach((element, at) => {
      element.addEventListener("pointermove", (e) => tip.show(pointer(e, root), ...nodes[at].tip));
      element.addEventListener("pointerleave", tip.hide);
    });
    let cursor = -1;
    guardKeys(scroller, (event) => {
      const next = step(event, cursor, nodes.length);
      if (next === undefined) return false;
      cursor = next;
      boxes[next].scrollIntoView({ block: "nearest", inline: "nearest" });
      const [own, outer] = [boxes[next], root].map((element) => element.getBoundingClientRect());
      tip.show([own.right - outer.left - 8, own.top - outer.top], ...nodes[next].tip);
      return true;
    });
    scroller.addEventListener("blur", tip.hide);
    return scroller;
  }

  function figure(content: Figure, at: number) {
    const press = () => host.send("button", { at });
    const name = {
      "aria-label": `${content.button} ${content.title}`,
      class: "rw-button rw-quiet",
    };
    const heading = html(
      "figcaption",
      {},
      html(
        "div",
        {},
        content.title && html("span", { class: "rw-title" }, content.title),
        html("span", { class: "rw-hint" }, content.caption),
      ),
      host.live && content.button && button(content.button, press, name),
    );
    const basis = Math.max(230, SMALLEST_SCALE * content.width + 22);
    const style = `flex: ${basis} 1 ${basis}px`;
    return html("figure", { style }, heading, drawing(content));
  }

  return () => {
    const { figures } = host.state;
    const buttons = () => [...shelf.querySelectorAll("button")];
    const focused = buttons().findIndex((element) => element.matches(":focus"));
    tip.hide();
    empty.textContent = host.state.empty;
    empty.hidden = figures.length > 0 || !host.state.empty;
    fill(shelf, ...figures.map(figure));
    for (const [at, scroller] of shelf.querySelectorAll(".rw-scroll").entries()) {
      const { nodes, width } = figures[at];
      scroller.scrollLeft = (nodes[0].x / width) * scroller.scrollWidth - scroller.clientWidth / 2;
    }
    if (focused >= 0) (buttons()[focused] ?? buttons().at(-1))?.focus({ preventScroll: true });
  };
};
