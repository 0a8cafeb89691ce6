import { html } from "../lib/dom";

const STYLE = `
body { max-width: 130mm; color: black; font: 11pt/1.4 system-ui, sans-serif; }
table { width: 100%; margin: 5mm 0; border-collapse: collapse; }
th, td { padding: 0.8mm 2mm; border-bottom: 0.2mm solid #999; text-align: right; }
.rw-rules :is(th, td):first-child { text-align: left; }
input { margin-right: 3mm; }
p { font-size: 9pt; }`;

/** Print copies of some elements on a page of their own, with empty boxes. */
export function printAlone(title: string, parts: HTMLElement[]) {
  document.querySelector("iframe.rw-printing")?.remove();
  const frame = html("iframe", { class: "rw-printing", title, "aria-hidden": true, tabindex: -1 });
  frame.style.cssText = "position: fixed; width: 0; height: 0; border: 0";
  document.body.append(frame);
  const page = frame.contentDocument as Document;
  page.title = title;
  page.head.append(html("style", {}, STYLE));
  page.body.append(html("h2", {}, title), ...parts.map((part) => part.cloneNode(true)));
  page.body.append(html("p", {}, "A missing value meets no rule but “is missing”."));
  for (const box of page.querySelectorAll("input")) box.checked = false;
  for (const total of page.querySelectorAll("output")) total.textContent = "______";
  frame.contentWindow?.print();
}
