import { assign, button, download, fill, html } from "../lib/dom";
import type { Component } from "../lib/host";
import { guardKeys } from "../lib/keys";

interface State {
  about: string;
  omissions: string[];
  headline: string;
  detail: string;
  warnings: string[];
  notes: string[];
  busy: { label: string; share: number | null } | null;
  problem: string;
  savable: boolean;
  /** The meanings of the words of the glossary in the headline and the detail. */
  terms: Record<string, string>;
}

/** A text in which the first use of each term is explained on hover. */
function explained(text: string, terms: State["terms"]) {
  const left = new Set(Object.keys(terms));
  if (!left.size) return [text];
  const longestFirst = [...left].sort((a, b) => b.length - a.length);
  return text
    .split(new RegExp(`\\b(${longestFirst.join("|")})\\b`))
    .map((part) => (left.delete(part) ? html("abbr", { title: terms[part] }, part) : part));
}

export const header: Component<State> = (root, host) => {
  const about = html("p", { class: "rw-hint rw-about" });
  const headline = html("p", { class: "rw-headline", role: "status" });
  const detail = html("p", { class: "rw-hint" });
  const save = button("Save report", () => host.send("report"), {
    class: "rw-button rw-quiet rw-save",
    title: "Download what you see as one HTML file that opens offline",
  });
  const warnings = html("div");
  const notes = html("details", { class: "rw-hint" });
  const stage = html("span", { class: "rw-hint" });
  const bar = html("progress", { max: 1, "aria-label": "Progress" });
  const cancel = button("Cancel", () => host.send("cancel"), { class: "rw-button rw-quiet" });
  const busy = html("div", { class: "rw-row rw-busy" }, bar, stage, cancel);
  const problem = html("p", { class: "rw-failure", role: "alert" });
  const more = button("More", () => unfold(), { class: "rw-button rw-quiet rw-more" });
  const top = html("div", { class: "rw-top" }, save, more, about, headline, detail);
  function unfold() {
    more.textContent = top.classList.toggle("rw-unfolded") ? "Less" : "More";
    top.style.minHeight = "";
  }
  root.append(top, warnings, notes, busy, problem);
  guardKeys(root, undefined, false);
  host.receive(({ name }, bytes) => bytes && download(name as string, bytes));

  return (changed) => {
    const state = host.state;
    about.textContent = state.about;
    if (changed("headline")) fill(headline, ...explained(state.headline, state.terms));
    if (changed("detail", "terms")) fill(detail, ...explained(state.detail, state.terms));
    // It never shrinks, so that the views do not jump each time a sentence gets shorter.
    if (changed("width") || !state.headline) top.style.minHeight = "";
    save.hidden = !host.live || !state.savable;
    more.hidden = !top.matches(".rw-unfolded") && detail.scrollHeight <= detail.clientHeight + 2;
    top.style.minHeight = `${top.offsetHeight}px`;
    if (changed("warnings")) {
      fill(warnings, ...state.warnings.map((text) => html("p", { class: "rw-warning" }, text)));
    }
    if (changed("notes", "omissions")) {
      const all = [...state.omissions, ...state.notes];
      const [first, ...rest] = all;
      const more = rest.length ? ` (and ${rest.length} more)` : "";
      notes.hidden = !first;
      fill(
        notes,
        html("summary", {}, html("b", {}, "Notes"), html("span", {}, `: ${first}${more}`)),
        ...all.map((text) => html("p", {}, text)),
      );
    }
    busy.hidden = !state.busy || !host.live;
    stage.textContent = state.busy?.label ?? "";
    assign(bar, { value: state.busy?.share });
    problem.textContent = state.problem;
  };
};
