import { passOnSave } from "../lib/keys";

const CHORDS: Record<string, string> = { z: "u", y: "r" };
const TYPED_IN = "select, textarea, input:not([type=checkbox], [type=range])";

/**
 * Take the labeling keys anywhere in the app, and keep every key from JupyterLab, where a digit
 * would turn the cell into a heading. `find` gives what a key does, if anything.
 */
export function captureKeys(
  app: HTMLElement,
  signal: AbortSignal,
  find: (key: string, target: Element) => ((event: KeyboardEvent) => void) | undefined,
) {
  app.setAttribute("data-lm-suppress-shortcuts", "true");
  app.tabIndex = -1;

  function take(event: KeyboardEvent) {
    const target = event.target as Element;
    if (passOnSave(event, app)) return event.stopPropagation();
    if (event.altKey || event.isComposing || target.matches(TYPED_IN)) return;
    let key = event.key.toLowerCase();
    const chord = event.ctrlKey || event.metaKey;
    if (chord) key = event.shiftKey && key === "z" ? "r" : (CHORDS[key] ?? "");
    // On some layouts the digits need Shift, so their place on the keyboard counts too.
    const digit = event.code.replace(/^Digit/, "");
    const action = find(key, target) ?? (chord ? undefined : find(digit, target));
    const presses = target.matches("button") && (key === "enter" || key === " ");
    if (!action && !(presses && event.repeat)) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) action?.(event);
  }

  app.addEventListener("keydown", take, { capture: true, signal });
  app.addEventListener("keydown", (e) => e.key !== "Tab" && e.stopPropagation(), { signal });
}

/** A button beside the card may vanish once it is clicked, and would take the keys with it. */
export function returnFocus(app: HTMLElement, stage: HTMLElement, signal: AbortSignal) {
  function give({ target, detail }: MouseEvent) {
    const isBeside = (target as Element).closest(".rw-button, tbody tr") && detail > 0;
    if (isBeside && !(target as Element).closest(".rw-card")) stage.focus({ preventScroll: true });
  }
  app.addEventListener("click", give, { signal });
}
