/** Ctrl+S belongs to the notebook, which hears no key from inside a view: repeat it outside. */
export function passOnSave(event: KeyboardEvent, inside: Element | null): boolean {
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "s") return false;
  const outside = inside?.parentElement;
  if (outside?.dispatchEvent(new KeyboardEvent("keydown", event)) === false) event.preventDefault();
  return true;
}

/**
 * Make an element focusable and keep its keys from JupyterLab, where `x` would cut the cell.
 * The handler returns true for a key that it used.
 */
export function guardKeys(
  element: HTMLElement | SVGElement,
  handler: (event: KeyboardEvent) => boolean | undefined = () => false,
  focusable = true,
) {
  element.setAttribute("data-lm-suppress-shortcuts", "true");
  if (focusable) element.tabIndex = 0;
  (element as HTMLElement).addEventListener("keydown", (event) => {
    if (event.key === "Tab") return;
    event.stopPropagation();
    const view = (event.target as Element).closest(".rw-view");
    if (!passOnSave(event, view) && handler(event)) event.preventDefault();
  });
}

/** Where an arrow, Home or End key moves among `count` items; undefined for any other key. */
export function step(event: KeyboardEvent, at: number, count: number): number | undefined {
  const moves: Record<string, number> = {
    ArrowRight: at + 1,
    ArrowDown: at + 1,
    ArrowLeft: at - 1,
    ArrowUp: at - 1,
    Home: 0,
    End: count - 1,
  };
  if (!count || !(event.key in moves)) return undefined;
  return Math.max(0, Math.min(count - 1, moves[event.key]));
}
