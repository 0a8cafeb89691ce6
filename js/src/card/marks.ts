import { html } from "../lib/dom";
import { color } from "../lib/palette";

/** Mirrors `rashowidgets.widgets.labeling.marks.Span`. */
export interface Span {
  field: number;
  start: number;
  end: number;
  color: number | null;
  strength: number;
  tip: string;
}

/** A field's text with its spans marked. Where two overlap, the earlier one keeps the letters. */
export function marked(text: string, spans: Span[], field: number): (Node | string)[] {
  const own = spans.filter((span) => span.field === field).sort((a, b) => a.start - b.start);
  if (!own.length) return [text];
  const letters = Array.from(text); // Python counts code points
  const parts: (Node | string)[] = [];
  let done = 0;
  for (const { start, end, color: tint, strength, tip } of own) {
    if (end <= done) continue;
    const from = Math.max(start, done);
    const style = `--rw-tint: ${color(tint ?? "chosen")}; --rw-depth: ${12 + 30 * strength}%`;
    const word = html("mark", { style, title: tip || null }, letters.slice(from, end).join(""));
    parts.push(letters.slice(done, from).join(""), word);
    done = end;
  }
  return [...parts, letters.slice(done).join("")];
}
