import { assign, button, fill, html } from "../lib/dom";
import type { Component } from "../lib/host";
import { color } from "../lib/palette";
import { captureKeys } from "./keys";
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
}

interface State {
  card: Card | null;
  /** A class that is gone keeps its position, and has no color. */
  classes: { name: string; key: string; color: number | null }[];
  question: string;
  visitor: Visitor | null;
  reveal: boolean;
}

const DOUBLE_CLICK_MS = 500;
const SLOW_MS = 300;
const PATIENCE_MS = 1500;
/** In pixels: what Jupyter's own bars take of the window, and the bounds on the stage's room. */
const [HOST_BARS, LEAST_ROOM, USUAL_ROOM, MOST_ROOM] = [116, 160, 240, 520];
const FEW_LETTERS = 75; // of all class buttons, beyond which they are smaller
const TOO_SOON = "That came before the next row was shown, so it was not counted.";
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
  const heading = html("div", { class: "rw-heading" }, title, reason, host.live && invitation);
  const question = html("p", { class: "rw-question" });
  root.append(question, heading, stage, classes, tools, status, problem);
  stage.tabIndex = 0;

  const app = () => root.closest<HTMLElement>(".rw-app") ?? root;
  const keys = new Map<string, (event: UIEvent) => void>();
  let shown: Card | null = null;
  let shownAt = 0;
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
  function answer(event: UIEvent, choice: number | "skip" | "discard" | "clear") {
    if (!shown || shown.row === null) return;
    const waiting = sentAt !== null && event.timeStamp - sentAt < PATIENCE_MS;
    const doubled = event.detail > 1 && event.timeStamp - clickedAt < DOUBLE_CLICK_MS;
    if (doubled || waiting || event.timeStamp < shownAt) {
      missed = !doubled;
      return report(doubled ? "A double click counts once." : TOO_SOON, true);
    }
    if (event.type === "click") clickedAt = event.timeStamp;
    send("answer", { ticket: shown.ticket, choice });
  }

  function keyed(name: string, key: string, act: (event: UIEvent) => void) {
    const element = button("", act, { "aria-keyshortcuts": key || null, title: name });
    if (key) keys.set(key, act);
    const sign = key === "delete" ? "Del" : key.toUpperCase();
    const cap = key && key !== name && html("span", { class: "rw-key", "aria-hidden": true }, sign);
    return fill(element, cap, html("span", {}, name));
  }

  const newClass = html("input", { class: "rw-input", placeholder: "New class…" });
  assign(newClass, { "aria-label": "New class", title: "Type its name and press Enter" });
  newClass.addEventListener("keydown", (event) => {
    if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
    if (event.key === "Enter" && newClass.value.trim()) host.send("add", { name: newClass.value });
    newClass.value = "";
    stage.focus({ preventScroll: true });
  });
  keys.set("n", () => newClass.focus());
  const votes = keyed("Votes", "v", () => host.send("reveal", { on: !host.state.reveal }));
  votes.title = "Show the committee's vote before you answer. It may sway you.";
  const clear = keyed("Clear", "delete", (event) => shown?.answers && answer(event, "clear"));
  clear.title = "Take the label off this row";
  keys.set("backspace", (event) => shown?.answers && answer(event, "clear"));
  tools.append(
    keyed("Skip", "s", (event) => answer(event, "skip")),
    keyed("Discard", "d", (event) => answer(event, "discard")),
    clear,
    keyed("Undo", "u", () => send("undo")),
    keyed("Redo", "r", () => send("redo")),
    votes,
    newClass,
  );

  /**
   * The stage keeps the height of its first row, so that the buttons beneath never move.
   * It takes no more than leaves the headline and the buttons in the window.
   */
  function fitStage() {
    if (!shown) return;
    stage.style.height = "";
    const natural = stage.offsetHeight + 2;
    const rest = root.getBoundingClientRect().bottom - app().getBoundingClientRect().top - natural;
    const room = Math.max(LEAST_ROOM, window.innerHeight - HOST_BARS - rest);
    const wanted = Math.max(USUAL_ROOM, shown.preview.kind === "fields" ? natural : 0);
    stage.style.height = `${Math.min(wanted, room, MOST_ROOM)}px`;
  }

  function markLabel() {
    [...classes.children].forEach((element, at) => {
      const closed = !host.live || shown?.row === null;
      assign(element, { "aria-current": at === shown?.label || null, "aria-disabled": closed });
    });
  }

  async function turnTo(next: Card) {
    const preview = await drawPreview(next.preview);
    // Swapped within a frame, so that no key falls between the swap and the paint.
    if (!document.hidden) await new Promise(requestAnimationFrame);
    if (next !== host.state.card) return;
    const first = !shown;
    [shown, shownAt, sentAt] = [next, performance.now(), null];
    clearTimeout(overdue);
    root.classList.remove("rw-waiting", "rw-slow");
    assign(root, { "data-row": next.row, "data-ticket": next.ticket });
    title.textContent = next.title;
    reason.textContent = reason.title = next.answers || next.reason;
    reason.className = next.answers ? "rw-answers" : "rw-hint";
    assign(clear, { "aria-disabled": !next.answers });
    // In a long list, the fields that the user scrolled to stay in view. A text starts at its top.
    const scrolled = preview.matches(".rw-listed:not(:has(.rw-long))") ? stage.scrollTop : 0;
    fill(stage, preview).scrollTop = scrolled;
    if (first) fitStage();
    if (next.picked && !first && app().matches(":focus-within")) {
      root.scrollIntoView({ block: "nearest" });
      if (document.activeElement?.matches("input")) stage.focus();
    }
    markLabel();
    report(
      missed ? `${next.receipt} A key after it came too soon to count.` : next.receipt,
      missed,
    );
    missed = false;
    problem.textContent = [next.problem, next.preview.problem].filter(Boolean).join("\n");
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
      captureKeys(app(), host.signal, (key) => keys.get(key));
      listening = true;
    }
    if (!classes.children.length) {
      const letters = host.state.classes.reduce((sum, { name }) => sum + name.length + 6, 0);
      classes.classList.toggle("rw-many", letters > FEW_LETTERS);
    }
    if (changed("classes")) drawClasses();
    if (changed("visitor") && host.live && host.state.visitor) {
      remember(host.state.visitor, (before) => host.send("return", before));
    }
    assign(question, { hidden: !host.state.question }).textContent = host.state.question;
    assign(votes, { "aria-pressed": host.state.reveal });
    if (changed("width")) fitStage();
    if (changed("card") && host.state.card) turnTo(host.state.card);
  };
};
