import { assign, button, fill, html } from "../lib/dom";
import type { Component } from "../lib/host";
import { color } from "../lib/palette";
import { type ClassButton, drawGrid, type Grid, type Sheet } from "./grid";
import { captureKeys, returnFocus } from "./keys";
import type { Span } from "./marks";
import { drawPreview, type Preview } from "./preview";
import { remember, type Visitor } from "./visitor";

/** One showing of one row. An answer quotes its ticket, which Python honors once. */
interface Card {
  ticket: number;
  row: number | null;
  title: string;
  reason: string;
  /** What has been said of this row, and by whom. */
  answers: string;
  preview: Preview;
  label: number | null;
  /** Whether the user asked for this row, perhaps from a view far down the page. */
  picked: boolean;
  receipt: string;
  problem: string;
  grid?: Sheet;
  /** Whether the rows come from somewhere else than the committee's questions. */
  is_detour: boolean;
}

interface State {
  card: Card | null;
  classes: ClassButton[];
  marks: { row: number; spans: Span[] } | null;
  shape: "fields" | "short text" | "long text" | "pictures";
  is_guessing: boolean;
  question: string;
  visitor: Visitor | null;
  reveal: boolean;
}

const DOUBLE_CLICK_MS = 500;
/** No one has read a grid sooner, so an Enter before this was meant for the last one. */
const GLANCE_MS = 700;
const SLOW_MS = 300;
const PATIENCE_MS = 1500;
/** In pixels: what Jupyter's own bars take of the window, and the bounds on the stage's room. */
const [HOST_BARS, LEAST_ROOM, SHORT_ROOM, USUAL_ROOM, MOST_ROOM] = [132, 130, 170, 240, 520];
const FEW_LETTERS = 75; // of all class buttons, beyond which they are smaller
const TOO_SOON = "That came before the next row was shown, so it was not counted.";
const HOW_TO_FIX = "Click a wrong row to leave it out, and press its class to correct it.";
const HOW_TO_LABEL = "Click a row and press its class. Before any click, a class goes to all.";
const GUESSING = "The committee has proved no better than guessing so far, so check every row.";
const CAPS: Record<string, string> = { delete: "Del", escape: "Esc", enter: "Enter" };
const STARTER = "rwCommand" in document.body.dataset ? "command" : "cell";
const DISCONNECTED = `Not saved: Python is gone. Run the ${STARTER} again; earlier labels are kept.`;
const UNANSWERED = `Not saved yet: Python has not answered. If it ended, run the ${STARTER} again.`;

export const card: Component<State> = (root, host) => {
  const [title, reason] = [html("b"), html("span", { class: "rw-hint" })];
  const stage = html("div", { class: "rw-stage", role: "group", "aria-label": "The row" });
  const classes = html("div", { class: "rw-row rw-classes" });
  const tools = html("div", { class: "rw-row rw-tools", hidden: !host.live });
  const status = html("p", { class: "rw-status", role: "status" });
  const problem = html("p", { class: "rw-failure", role: "alert" });
  const invitation = html("span", { class: "rw-hint rw-invitation" }, "Click here to use the keys");
  const wanted = html("select", { class: "rw-input", "aria-label": "Class of the grid" });
  const heading = html("div", { class: "rw-heading" }, title, reason, host.live && invitation);
  heading.append(assign(wanted, { hidden: true }));
  const question = html("p", { class: "rw-question" });
  root.append(question, heading, stage, classes, tools, status, problem);
  stage.tabIndex = 0;

  const app = () => root.closest<HTMLElement>(".rw-app") ?? root;
  const keys = new Map<string, (event: UIEvent) => void>();
  let shown: Card | null = null;
  let grid: Grid | null = null;
  let shownSpans: Span[] | undefined;
  let shownAt = 0;
  let gridAt = 0;
  let sentAt: number | null = null;
  let clickedAt = Number.NEGATIVE_INFINITY;
  let missed = false;
  let overdue = 0;
  host.signal.addEventListener("abort", () => clearTimeout(overdue));

  function report(text: string, warning = false) {
    status.textContent = text;
    status.classList.toggle("rw-warned", warning);
  }

  function send(action: string, payload: object = {}) {
    try {
      host.send(action, payload);
    } catch {
      root.classList.add("rw-slow");
      return report(DISCONNECTED, true);
    }
    sentAt = performance.now();
    missed = false;
    root.classList.add("rw-waiting");
    stage.scrollIntoView({ block: "nearest" });
    // A quick answer shows no wait: that frame would flicker, and hold up the next row's.
    clearTimeout(overdue);
    overdue = window.setTimeout(() => {
      root.classList.add("rw-slow");
      report("Saving…");
      overdue = window.setTimeout(() => report(UNANSWERED, true), PATIENCE_MS - SLOW_MS);
    }, SLOW_MS);
  }

  /** An answer counts only for a row that was on screen, unanswered, when the key went down. */
  function answer(event: UIEvent, choice: number | "skip" | "discard" | "clear" | Grid["choices"]) {
    if (!shown || shown.row === null) return;
    const waiting = sentAt !== null && event.timeStamp - sentAt < PATIENCE_MS;
    const doubled = event.detail > 1 && event.timeStamp - clickedAt < DOUBLE_CLICK_MS;
    if (doubled || waiting || event.timeStamp < shownAt) {
      missed = !doubled;
      return report(doubled ? "A double click counts once." : TOO_SOON, true);
    }
    if (event.type === "click") clickedAt = event.timeStamp;
    if (grid && !Array.isArray(choice)) {
      if (typeof choice === "number") grid.give(choice);
      else if (choice === "skip") grid.toggle();
      return stage.focus({ preventScroll: true });
    }
    if (grid && event.timeStamp < gridAt + GLANCE_MS) return report(TOO_SOON, true);
    send("answer", { ticket: shown.ticket, choice });
  }

  /** Ask for a grid, or go back to single rows. Enter must then save, not press a button again. */
  function detour(action: "grid" | "back", payload: object = {}) {
    root.classList.add("rw-gridded"); // to measure the room that a grid would have
    const room = Math.round(roomForStage()) - 8;
    root.classList.toggle("rw-gridded", !!grid);
    send(action, action === "grid" ? { ...payload, room } : {});
    stage.focus({ preventScroll: true });
  }

  function keyed(name: string, key: string, act: (event: UIEvent) => void) {
    const element = button("", act, { "aria-keyshortcuts": key || null, title: name });
    if (key) keys.set(key, act);
    const sign = CAPS[key] ?? key.toUpperCase();
    const cap = key && key !== name && html("span", { class: "rw-key", "aria-hidden": true }, sign);
    return fill(element, cap, html("span", {}, name));
  }

  function typedIn(name: string, key: string, tip: string, take: (text: string) => void) {
    const input = html("input", { class: "rw-input", placeholder: `${name}…`, "aria-label": name });
    input.addEventListener("keydown", (event) => {
      if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
      if (event.key === "Enter" && input.value.trim()) take(input.value);
      input.value = "";
      stage.focus({ preventScroll: true });
    });
    keys.set(key, () => input.focus());
    return assign(input, { title: `${tip} and press Enter. Key: ${key.toUpperCase()}` });
  }

  const newClass = typedIn("New class", "n", "Type its name", (name) => host.send("add", { name }));
  const search = typedIn("Keywords", "/", "To find examples, type words", (words) =>
    detour("grid", { words }),
  );
  search.placeholder = "Search…";
  const many = keyed("Grid", "g", (e) => e.detail > 1 || detour(grid ? "back" : "grid"));
  many.title = "Confirm several rows that the committee thinks alike with one key";
  const back = keyed("Back", "escape", () => shown?.is_detour && detour("back"));
  back.title = "Back to the rows that the committee asks for";
  const save = keyed("Save", "enter", (event) => {
    if (grid) answer(event, grid.choices);
    stage.focus({ preventScroll: true });
  });
  save.classList.add("rw-primary");
  const discard = keyed("Discard", "d", (event) => answer(event, "discard"));
  wanted.addEventListener("change", () => detour("grid", { at: Number(wanted.value) }));

  /** The grid's own keys belong to whatever else has the focus, such as a button or a table. */
  function findKey(key: string, target: Element) {
    if (!/^(enter| |arrow\w+)$/.test(key)) return keys.get(key);
    if (!grid || !(target === app() || stage.contains(target))) return undefined;
    if (key === "enter") return keys.get(key);
    return key === " " ? keys.get("s") : () => grid?.move(key);
  }

  const votes = keyed("Votes", "v", () => host.send("reveal", { on: !host.state.reveal }));
  votes.title = "Show the committee's vote before you answer. It may sway you.";
  const clear = keyed("Clear", "delete", (event) => shown?.answers && answer(event, "clear"));
  clear.title = "Take the label off this row";
  keys.set("backspace", (event) => shown?.answers && answer(event, "clear"));
  tools.append(
    keyed("Skip", "s", (event) => answer(event, "skip")),
    discard,
    clear,
    keyed("Undo", "u", () => send("undo")),
    keyed("Redo", "r", () => send("redo")),
    votes,
    html("div", { class: "rw-row" }, many, search, newClass, back, save),
  );

  /** What leaves the headline, the buttons and the files' line in the window. */
  function roomForStage() {
    const { bottom } = (
      root.closest(".rw-panel")?.lastElementChild ?? root
    ).getBoundingClientRect();
    const rest = bottom - app().getBoundingClientRect().top - stage.offsetHeight;
    return Math.max(LEAST_ROOM, window.innerHeight - HOST_BARS - rest);
  }

  /**
   * The stage keeps the height of its first row, so that the buttons beneath never move.
   * Long texts, pictures and grids get all the room that there is.
   */
  function fitStage() {
    if (!shown) return;
    const scrolled = stage.scrollTop;
    stage.style.height = "";
    const natural = shown.preview.kind === "fields" ? stage.offsetHeight + 2 : 0;
    const { shape } = host.state;
    const isShort = shape === "short text";
    const usual = Math.min(Math.max(isShort ? SHORT_ROOM : USUAL_ROOM, natural), MOST_ROOM);
    const height =
      grid || shape === "long text" || shape === "pictures"
        ? roomForStage()
        : Math.min(usual, roomForStage());
    stage.style.height = `${Math.round(height)}px`;
    stage.scrollTop = scrolled;
  }

  function spansOn(card: Card) {
    const { marks, reveal } = host.state;
    return reveal && marks && marks.row === card.row && !card.grid ? marks.spans : undefined;
  }

  async function markWords() {
    const [card, spans] = [shown, shown ? spansOn(shown) : undefined];
    if (!card || card.grid || spans === shownSpans) return;
    if (!spans?.length && !shownSpans?.length) return;
    const preview = await drawPreview(card.preview, spans);
    if (card !== shown || spans !== spansOn(card)) return;
    const scrolled = stage.scrollTop;
    fill(stage, preview).scrollTop = scrolled;
    shownSpans = spans;
  }

  function countGrid() {
    const n = grid?.choices.filter((choice) => choice !== null).length ?? 0;
    (save.lastChild as Element).textContent = n ? `Save ${n}` : "Next";
  }

  function showMode(card: Card) {
    const isAlike = !!grid && !grid.sheet.is_search;
    root.classList.toggle("rw-gridded", !!grid);
    [save.hidden, back.hidden, wanted.hidden] = [!grid, !card.is_detour, !isAlike || !host.live];
    assign(many, { "aria-pressed": isAlike });
    assign(discard, { "aria-disabled": !!grid });
    const options = host.state.classes.map(({ name, color: tint }, value) =>
      html("option", { value, hidden: tint === null }, name),
    );
    fill(wanted, html("option", { value: "", hidden: true }, "Other class…"), ...options).value =
      "";
    grid?.paint();
  }

  function advice() {
    if (!grid) return "";
    if (grid.sheet.is_search) return HOW_TO_LABEL;
    return host.state.is_guessing ? GUESSING : HOW_TO_FIX;
  }

  function markLabel() {
    [...classes.children].forEach((element, at) => {
      const closed = !host.live || shown?.row === null;
      assign(element, { "aria-current": at === shown?.label || null, "aria-disabled": closed });
    });
  }

  async function turnTo(next: Card) {
    const spans = spansOn(next);
    // The same rows under a new ticket keep what the user has changed.
    const kept = grid && grid.sheet.number === next.grid?.number ? grid : null;
    const nextGrid =
      kept ?? (next.grid ? await drawGrid(next.grid, () => host.state.classes, countGrid) : null);
    const preview = nextGrid?.element ?? (await drawPreview(next.preview, spans));
    // Swapped within a frame, so that no key falls between the swap and the paint.
    if (!document.hidden) await new Promise(requestAnimationFrame);
    if (next !== host.state.card) return;
    const [first, hasNewMode] = [!shown, !grid !== !nextGrid];
    [shown, shownAt, sentAt, grid, shownSpans] = [next, performance.now(), null, nextGrid, spans];
    if (!kept) gridAt = shownAt;
    clearTimeout(overdue);
    root.classList.remove("rw-waiting", "rw-slow");
    assign(root, { "data-row": next.row, "data-ticket": next.ticket });
    title.textContent = next.title;
    reason.textContent = reason.title = next.answers || next.reason;
    reason.className = next.answers ? "rw-answers" : "rw-hint";
    assign(clear, { "aria-disabled": !next.answers });
    // In a long list, the fields that the user scrolled to stay in view. A text starts at its top.
    const scrolled = preview.matches(".rw-listed:not(:has(.rw-long))") ? stage.scrollTop : 0;
    if (stage.contains(document.activeElement)) stage.focus({ preventScroll: true });
    fill(stage, preview).scrollTop = scrolled;
    showMode(next);
    if (next.picked && !first && app().matches(":focus-within")) {
      root.scrollIntoView({ block: "nearest" });
      if (document.activeElement?.matches("input")) stage.focus();
    }
    markLabel();
    const receipt = next.receipt || advice();
    report(missed ? `${next.receipt} A key after it came too soon to count.` : receipt, missed);
    missed = false;
    problem.textContent = [next.problem, next.preview.problem].filter(Boolean).join("\n");
    if (first || hasNewMode) fitStage();
    if (problem.textContent && app().matches(":focus-within")) {
      problem.scrollIntoView({ block: "nearest" });
    }
    markWords();
  }

  function drawClasses() {
    const focused = classes.contains(document.activeElement);
    const buttons = host.state.classes.map(({ name, key, color: tint }, at) => {
      const element = keyed(name, key, (event) => tint !== null && host.live && answer(event, at));
      return assign(element, { hidden: tint === null, style: `--rw-tint: ${color(tint ?? 0)}` });
    });
    fill(classes, ...buttons);
    if (focused) stage.focus({ preventScroll: true });
    markLabel();
  }

  let listening = false;
  return (changed) => {
    if (host.live && !listening) {
      captureKeys(app(), host.signal, findKey);
      returnFocus(app(), stage, host.signal);
      window.addEventListener("resize", fitStage, { signal: host.signal });
      // A warning that appears above takes its room from the stage.
      const above = new ResizeObserver(fitStage);
      for (const part of app().querySelectorAll(":scope > .rw-view, .rw-prompts")) {
        above.observe(part);
      }
      host.signal.addEventListener("abort", () => above.disconnect());
      listening = true;
    }
    if (!classes.children.length) {
      const letters = host.state.classes.reduce((sum, { name }) => sum + name.length + 6, 0);
      classes.classList.toggle("rw-many", letters > FEW_LETTERS);
    }
    if (changed("classes")) drawClasses();
    assign(root, { "data-shape": host.state.shape });
    if (changed("visitor") && host.live && host.state.visitor) {
      remember(host.state.visitor, (before) => host.send("return", before));
    }
    assign(question, { hidden: !host.state.question }).textContent = host.state.question;
    assign(votes, { "aria-pressed": host.state.reveal });
    if (changed("width")) fitStage();
    if (changed("marks", "reveal")) markWords();
    if (changed("card") && host.state.card) turnTo(host.state.card);
  };
};
