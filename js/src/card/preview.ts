import { html } from "../lib/dom";
import { textWidth } from "../lib/text";
import { marked, type Span } from "./marks";

/** Mirrors `rashowidgets.widgets.labeling.previews.Preview`. */
export interface Preview {
  kind: "fields" | "text" | "image" | "pixels" | "html" | "message";
  content: string;
  fields: [string, string | null][];
  problem: string;
}

const [FEW_FIELDS, LONG_LETTERS, VALUE_WIDTH] = [18, 40, 70];

/** Build a row's picture. An image is decoded first, so that a row never shows half drawn. */
export async function drawPreview(preview: Preview, spans: Span[] = []): Promise<HTMLElement> {
  const { kind, content, fields } = preview;
  if (kind === "text") return html("p", { class: "rw-text" }, ...marked(content, spans, -1));
  if (kind === "message") return html("p", { class: "rw-message" }, content);
  if (kind === "html") {
    // An empty sandbox runs no script, whatever the rows hold.
    const style = "<style>body{font:14px system-ui,sans-serif}</style>";
    return html("iframe", { sandbox: "", srcdoc: style + content, title: "The row" });
  }
  if (kind === "fields") return drawFields(fields, spans);
  const image = html("img", { src: content, alt: "The row", class: `rw-${kind}` });
  const captioned = () => html("div", { class: "rw-captioned" }, image, drawFields(fields, spans));
  return image.decode().then(
    () => (fields.length ? captioned() : image),
    () => html("p", { class: "rw-message" }, "The browser cannot show this row's image."),
  );
}

/** A few fields are large, each beneath its name. Many are listed in columns, a line for each. */
function drawFields(fields: Preview["fields"], spans: Span[]): HTMLElement {
  const entries = fields.map(([name, value], at) =>
    html(
      "div",
      { class: (fields.length === 1 || (value?.length ?? 0) > LONG_LETTERS) && "rw-long" },
      html("div", { class: "rw-name", title: name }, name),
      html(
        "div",
        { class: value === null ? "rw-value rw-missing" : "rw-value" },
        ...marked(value ?? "missing", spans, at),
      ),
    ),
  );
  const listed = fields.length > FEW_FIELDS;
  const widest = Math.max(...fields.map(([name]) => textWidth(name, 11.5) + 2));
  const width = Math.min(
    Math.max(listed ? 84 : 140, widest + (listed ? VALUE_WIDTH : 0)),
    listed ? 190 : 200,
  );
  const look = { class: `rw-fields${listed ? " rw-listed" : ""}`, style: `--rw-field: ${width}px` };
  return html("div", look, ...entries);
}
