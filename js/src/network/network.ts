import { type D3DragEvent, drag } from "d3-drag";
import { format } from "d3-format";
import { select } from "d3-selection";
import { zoom, zoomIdentity } from "d3-zoom";
import { assign, fill, html, single, svg } from "../lib/dom";
import type { Component } from "../lib/host";
import { guardKeys, step } from "../lib/keys";
import { shortenAmong, textWidth } from "../lib/text";
import { tooltip } from "../lib/tooltip";
import { layOut, type Place, placeLabels } from "./layout";
import { type Link, matches, type Node, type State, shownLinks } from "./state";
import { toolbar } from "./toolbar";

interface Drawn extends Node {
  radius: number;
  labelWidth: number;
  element: SVGGElement;
  label: SVGTextElement;
}

const NUDGES: Record<string, Place> = {
  ArrowLeft: [-0.03, 0],
  ArrowRight: [0.03, 0],
  ArrowUp: [0, -0.04],
  ArrowDown: [0, 0.04],
};

export const network: Component<State> = (root, host) => {
  const [linkLayer, nodeLayer] = [svg("g", { class: "rw-links" }), svg("g")];
  const labelLayer = svg("g", { class: "rw-labels", "aria-hidden": true });
  const instructions =
    "Network of variables. Arrow keys go between them, Enter requires one, " +
    "Shift and Enter bans it, Shift and an arrow moves it.";
  const drawing = svg("svg", { role: "group", "aria-label": instructions });
  drawing.append(linkLayer, nodeLayer, labelLayer);
  const empty = html("p", { class: "rw-empty" });
  const tools = toolbar(host, (factor) => zooming.scaleBy(select(drawing), factor), tidy);
  root.append(drawing, empty, tools.element);
  const tip = tooltip(root);

  const elements = new Map<string, SVGGElement>();
  let nodes: Drawn[] = [];
  let links: (Link & { element: SVGLineElement })[] = [];
  let positions = new Map<string, Place>();
  let view = zoomIdentity;
  let pointed: string | null = null;
  let dragging = false;

  const screen = (name: string): Place => {
    const [u, v] = positions.get(name) ?? [0.5, 0.5];
    return view.apply([u * host.width, v * host.state.height]);
  };

  // The wheel zooms only with Ctrl, as a pinch sends it, so that the notebook still scrolls.
  const zooming = zoom<SVGSVGElement, unknown>()
    .scaleExtent([0.5, 10])
    .filter((event) => (event.type === "wheel" ? event.ctrlKey || event.metaKey : !event.button))
    .on("zoom", (event) => {
      view = event.transform;
      paint();
    });
  select(drawing).call(zooming).on("dblclick.zoom", null);

  function tidy() {
    zooming.transform(select(drawing), zoomIdentity);
    host.set({ positions: {}, dragged: [] });
  }

  function keep(name: string) {
    const dragged = [...new Set([...host.state.dragged, name])];
    host.set({ positions: Object.fromEntries(positions), dragged });
  }

  function point(name: string | null) {
    if (dragging) return;
    pointed = name;
    paint();
  }

  function makeNode(name: string): SVGGElement {
    const element = svg("g", { "data-variable": name, role: "button" });
    element.append(svg("circle", { class: "rw-ring" }), svg("circle"), svg("path"));
    const toggle = (event: MouseEvent | KeyboardEvent) => {
      const modified = event.shiftKey || event.altKey || event.ctrlKey || event.metaKey;
      host.send("node", { name, role: modified ? "avoids" : "uses" });
    };
    element.addEventListener("click", single(toggle));
    element.addEventListener("pointerenter", () => point(name));
    element.addEventListener("focus", () => element.matches(":focus-visible") && point(name));
    element.addEventListener("pointerleave", () => point(null));
    element.addEventListener("blur", () => point(null));
    guardKeys(element, (event) => {
      const at = nodes.findIndex((node) => node.name === name);
      const next = step(event, at, nodes.length);
      if (event.shiftKey && event.key in NUDGES) {
        const [[u, v], [du, dv]] = [positions.get(name) as Place, NUDGES[event.key]];
        positions.set(name, [u + du, v + dv]);
        keep(name);
      } else if (next !== undefined) {
        element.tabIndex = -1;
        nodes[next].element.tabIndex = 0;
        nodes[next].element.focus();
      } else if (event.key === "Enter" || event.key === " ") toggle(event);
      else return false;
      return true;
    });
    const moving = drag<SVGGElement, unknown>()
      .container(drawing)
      .clickDistance(3)
      .subject(() => ({ x: screen(name)[0], y: screen(name)[1] }))
      .on("drag", (event: D3DragEvent<SVGGElement, unknown, unknown>) => {
        const within = (value: number, end: number) => Math.max(4, Math.min(end - 4, value));
        const { width, state } = host;
        const [x, y] = view.invert([within(event.x, width), within(event.y, state.height)]);
        dragging = true;
        positions.set(name, [x / width, y / state.height]);
        paint();
      })
      .on("end", () => {
        if (dragging) keep(name);
        dragging = false;
      });
    select(element).call(moving);
    return element;
  }

  function rebuild() {
    const { graph } = host.state;
    const most = Math.max(...graph.nodes.map((node) => node.share)) || 1;
    const largest = graph.nodes.length > 60 || host.state.height < 240 ? 11 : 16;
    const names = graph.nodes.map((node) => node.name);
    const texts = shortenAmong(names, Math.max(110, Math.min(170, host.width / 3.6)), 10.5);
    nodes = graph.nodes.map((node, at) => {
      const element = elements.get(node.name) ?? makeNode(node.name);
      elements.set(node.name, element);
      const radius = node.share ? Math.max(3.5, largest * Math.sqrt(node.share / most)) : 6;
      const [ring, disc, cross] = element.children;
      assign(ring, { r: radius + 3 });
      assign(disc, { r: radius });
      assign(cross, { d: node.role === "banned" ? "M-4,4L4,-4" : null });
      assign(element, {
        "aria-label": `${node.name}, ${usage(node)}${node.role && `, ${node.role}`}`,
        "aria-pressed": node.role === "required",
        "data-role": node.role,
      });
      const text = texts[at];
      const label = svg("text", { class: "rw-halo", dy: "0.34em" }, text);
      return { ...node, radius, labelWidth: textWidth(text, 10.5), element, label };
    });
    // Nodes that stay keep their elements, and with them the focus.
    for (const [name, element] of elements) {
      const stays = nodes.some((node) => node.name === name);
      if (stays && !element.parentNode) nodeLayer.append(element);
      if (!stays) element.remove();
      if (!stays) elements.delete(name);
    }
    const entry = nodes.find(({ element }) => element === document.activeElement) ?? nodes[0];
    for (const node of nodes) node.element.tabIndex = node === entry ? 0 : -1;
    // Large models link nearly every pair alike, which at full width would bury the names.
    const shown = shownLinks(host.state);
    const room = Math.min(1, (3 * nodes.length) / (shown.length || 1));
    assign(linkLayer, { opacity: Math.max(0.4, room) });
    links = shown.map((link) => {
      const pen = { "stroke-width": 0.7 + 5 * room * link.strength };
      return { ...link, element: svg("line", pen) };
    });
    fill(linkLayer, ...links.map((link) => link.element).reverse());
    fill(labelLayer, ...nodes.map((node) => node.label));
  }

  /** Place new nodes. The others hold still, unless the picture is mostly new anyway. */
  function arrange() {
    const fresh = nodes.filter(({ name }) => !positions.has(name)).length;
    if (!fresh) return;
    const bodies = nodes.map(({ name, radius, labelWidth }, at) => {
      const place = positions.get(name);
      const fixed = !!place && (fresh < nodes.length * 0.4 || host.state.dragged.includes(name));
      return {
        name,
        radius,
        labelWidth: at < 24 || host.state.chosen.includes(name) ? labelWidth : 0,
        place,
        fixed,
      };
    });
    const places = layOut(bodies, links, host.width, host.state.height);
    // Forget hidden nodes, whose old places may since have been taken.
    const dragged = [...positions].filter(([name]) => host.state.dragged.includes(name));
    positions = new Map([...dragged, ...nodes.map(({ name }, at) => [name, places[at]] as const)]);
    host.set({ positions: Object.fromEntries(positions) });
  }

  function usage({ count, share }: Node) {
    return `in ${count} of ${host.state.graph.total} models (${format(".1~%")(share)})`;
  }

  function explain(index: number) {
    const node = nodes[index];
    const partners = host.state.graph.links
      .filter(({ source, target }) => source === index || target === index)
      .slice(0, 3)
      .map(({ source, target, count }) => `${count} with ${nodes[source + target - index].name}`);
    const advice = node.role ? `Now ${node.role}.` : "Click to require, Shift-click to ban.";
    const [x, y] = screen(node.name);
    tip.show([x, y - node.radius], node.name, usage(node), ...partners, host.live ? advice : "");
  }

  function paint(isNew = false) {
    const { state, width } = host;
    const index = nodes.findIndex(({ name }) => name === pointed);
    const touches = ({ source, target }: Link) => source === index || target === index;
    const near = new Set(links.filter(touches).flatMap(({ source, target }) => [source, target]));
    const lit = nodes.map(({ name }, at) =>
      index < 0 ? matches(state, name) : at === index || near.has(at),
    );
    const chosen = nodes.map(({ name }) => state.chosen.includes(name));
    const placed = nodes.map((node, i) => ({ ...node, at: screen(node.name), needed: chosen[i] }));
    const rank = (at: number) =>
      4 * Number(at === index) + 2 * Number(chosen[at] || !!nodes[at].role) + Number(lit[at]);
    const order = [...nodes.keys()].sort((a, b) => rank(b) - rank(a));
    const spots = placeLabels(placed, order, width, state.height);
    placed.forEach(({ element, label, at }, i) => {
      const classes = `${lit[i] ? "" : "rw-dim"} ${chosen[i] ? "rw-chosen" : ""}`;
      assign(element, { transform: `translate(${at})`, class: `rw-node ${classes}` });
      const [x, y] = spots[i] ?? [];
      assign(label, { x, y, display: !spots[i] && "none", class: `rw-halo ${classes}` });
    });
    for (const link of links) {
      const [[x1, y1], [x2, y2]] = [placed[link.source].at, placed[link.target].at];
      const bright = index < 0 ? lit[link.source] || lit[link.target] : touches(link);
      const own = chosen[link.source] && chosen[link.target];
      const look = !bright ? "rw-dim" : index >= 0 ? "rw-lit" : own && "rw-chosen";
      assign(link.element, { x1, y1, x2, y2, class: look });
    }
    if (index < 0 || dragging) tip.hide();
    else explain(index);
    if (index < 0 || isNew) tools.describe(spots.filter((spot) => !spot).length);
  }

  return (changed) => {
    const { graph, height } = host.state;
    assign(drawing, { width: host.width, height });
    empty.textContent = host.state.empty;
    empty.hidden = graph.nodes.length > 0;
    tools.element.style.visibility = empty.hidden ? "" : "hidden";
    if (changed("positions") && !dragging) {
      positions = new Map(Object.entries(host.state.positions));
    }
    if (changed("graph", "threshold", "width", "height")) rebuild();
    arrange();
    tools.update();
    paint(changed("graph"));
  };
};
