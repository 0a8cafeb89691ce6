import { scaleLinear } from "d3-scale";
import { legendEntry } from "../lib/axes";
import { assign, fill, html, svg } from "../lib/dom";
import { guardKeys, step } from "../lib/keys";
import {
  drawPair,
  drawSingle,
  type ShapeChart,
  type Single,
  signed,
  strongest,
} from "../lib/shape";
import { widget } from "../lib/widget";
import "./style.css";

interface State {
  charts: ShapeChart[];
  domain: [number, number];
  unit: string;
  opened: number;
  height: number;
  empty: string;
}

const LEAST_WIDTH = 118;
const CHART_HEIGHT = 82;
const SCROLLBAR = 14;

export default widget<State>((root, host) => {
  const grid = html("div", { class: "rw-grid", role: "listbox", "aria-label": "Shapes" });
  const legend = html("div", { class: "rw-legend" });
  const empty = html("p", { class: "rw-empty" });
  const id = `rw-shape-${Math.random().toString(36).slice(2)}`;
  root.append(grid, legend, empty);
  const open = (at: number) => host.live && host.send("open", { at });
  guardKeys(grid, (event) => {
    const at = step(event, host.state.opened, host.state.charts.length);
    if (at === undefined) return false;
    open(at);
    return true;
  });

  function drawTiles() {
    const { charts, height, unit } = host.state;
    // A scale that shows only zero would not say how large the effects are.
    let { domain } = host.state;
    while (scaleLinear(domain, [0, 1]).ticks(2).length === 1)
      domain = [domain[0] * 1.05, domain[1] * 1.05];
    const fitting = Math.max(1, Math.floor((host.width - SCROLLBAR) / LEAST_WIDTH));
    const rows = Math.ceil(charts.length / fitting);
    const columns = Math.ceil(charts.length / rows);
    const size: [number, number] = [
      Math.min(320, Math.floor((host.width - SCROLLBAR) / columns) - 6),
      Math.min(170, Math.max(CHART_HEIGHT, Math.floor(height / rows) - 22)),
    ];
    const tiles = charts.map((chart, at) => {
      const isPair = "grid" in chart;
      const plot = isPair ? drawPair(chart, size, false) : drawSingle(chart, domain, size, "");
      const about = isPair
        ? `${chart.name}: the first runs across. Red raises and blue lowers, by up to ${signed(strongest(chart)).slice(1)}.`
        : `${chart.title}. ${unit}.`;
      const tile = html(
        "div",
        { id: `${id}-${at}`, role: "option", "aria-label": chart.name, title: about },
        html(
          "b",
          { class: !isPair && chart.edited && "rw-edited" },
          chart.name,
          html("i", {}, chart.name === (chart as Single).title || isPair ? "" : " by rank"),
        ),
        svg("svg", { width: size[0], height: size[1], "aria-hidden": true }, plot.element),
      );
      tile.style.width = `${size[0] + 6}px`;
      tile.addEventListener("click", () => open(at));
      return tile;
    });
    const scrolled = grid.scrollTop;
    fill(grid, ...tiles).style.maxHeight = host.live ? `${height + 2}px` : "";
    grid.scrollTop = scrolled;
    const band =
      "The shapes of the matching models, and how far each point can move while the model stays good";
    fill(
      legend,
      legendEntry("Chosen model", "chosen", "line"),
      assign(legendEntry("All good models", "accent", "area"), { title: band }),
      legendEntry("Where the rows lie", "muted", "area"),
      charts.some((chart) => "stops" in chart && chart.stops.was) &&
        legendEntry("Before the edits", "muted", "dashed"),
    );
  }

  return (changed) => {
    const { charts, opened } = host.state;
    grid.hidden = legend.hidden = !charts.length;
    empty.hidden = !!charts.length;
    empty.textContent = host.state.empty;
    if (changed("charts", "domain", "height", "width")) drawTiles();
    [...grid.children].forEach((tile, at) => {
      assign(tile, { "aria-selected": at === opened });
    });
    assign(grid, { "aria-activedescendant": charts.length ? `${id}-${opened}` : null });
    if (changed("opened") && document.activeElement === grid) {
      grid.children[opened]?.scrollIntoView({ block: "nearest" });
    }
  };
});
