import { assign, fill, html, single } from "../lib/dom";
import { color } from "../lib/palette";
import { marked, type Span } from "./marks";
import { drawPreview, type Preview } from "./preview";

/** Several rows, each with the position of the class that it would get. */
export interface Sheet {
  number: number;
  across: number;
  is_search: boolean;
  rows: number[];
  names: string[];
  previews: Preview[];
  spans: Span[][];
  choices: (number | null)[];
}

/** A class that is gone keeps its position, and has no color. */
export interface ClassButton {
  name: string;
  key: string;
  color: number | null;
}

const SHORT_LETTERS = 30;

export type Grid = Awaited<ReturnType<typeof drawGrid>>;

/** Fields run on in a line, so that a tile holds many. */
async function drawBrief(preview: Preview, spans: Span[]) {
  if (preview.kind !== "fields") return drawPreview({ ...preview, fields: [] }, spans);
  const { fields, problem } = preview;
  const parts = fields.map(([name, value], at) => {
    const isLong = (value?.length ?? 0) > SHORT_LETTERS;
    const isNamed = at > 0 || (fields.length > 1 && !isLong);
    const label = isNamed && html("span", { class: "rw-name" }, `${name} `);
    return html(
      "span",
      { class: isLong && "rw-long" },
      label,
      ...marked(value ?? "missing", spans, at),
      " ",
    );
  });
  return html("p", { class: "rw-brief-fields" }, ...(problem ? [problem] : parts));
}

/** The changes stay in the page until they are saved. `changed` follows each. */
export async function drawGrid(sheet: Sheet, classes: () => ClassButton[], changed: () => void) {
  const choices = [...sheet.choices];
  let current = -1;
  const bodies = await Promise.all(sheet.previews.map((p, at) => drawBrief(p, sheet.spans[at])));
  const tags = bodies.map(() => html("b"));
  const tiles = bodies.map((body, at) => {
    const name = html("span", { class: "rw-name" }, sheet.names[at]);
    const top = html("div", { class: "rw-tile-top", title: sheet.names[at] }, tags[at], name);
    const look = { class: "rw-tile", "data-row": sheet.rows[at] };
    const tile = html("div", look, top, html("div", { class: "rw-tile-body", tabindex: 0 }, body));
    tile.addEventListener("focusin", () => {
      current = at;
      paint();
    });
    tile.addEventListener(
      "click",
      single(() => {
        current = at;
        toggle();
      }),
    );
    return tile;
  });
  const lines = Math.max(2, Math.ceil(tiles.length / sheet.across));
  const style = `--rw-across: ${sheet.across}; --rw-lines: ${lines}`;
  const element = html("div", { class: "rw-tiles", style });

  function paint() {
    tiles.forEach((tile, at) => {
      const choice = choices[at];
      const given = choice === null ? null : classes()[choice];
      tags[at].textContent = given?.name ?? (sheet.is_search ? "No label" : "Left out");
      tile.classList.toggle("rw-left-out", !given && !sheet.is_search);
      const tint = given ? color(given.color ?? "muted") : "var(--rw-line)";
      assign(tile, { "aria-current": at === current || null, style: `--rw-tint: ${tint}` });
    });
    changed();
  }

  /** Leave the current row out, or give it its first label back. */
  function toggle() {
    if (current >= 0) choices[current] = choices[current] === null ? sheet.choices[current] : null;
    paint();
  }

  /** To the current row, or to all while there is none. */
  function give(choice: number) {
    if (current < 0) choices.fill(choice);
    else choices[current] = choice;
    paint();
  }

  function move(key: string) {
    const { across } = sheet;
    const by = { arrowleft: -1, arrowright: 1, arrowup: -across, arrowdown: across }[key] ?? 0;
    if (current < 0) current = 0;
    else if (tiles[current + by]) current += by;
    (tiles[current].lastChild as HTMLElement).focus({ preventScroll: true }); // for Page Down
    paint();
  }

  return { sheet, element: fill(element, ...tiles), choices, paint, toggle, give, move };
}
