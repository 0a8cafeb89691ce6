// bqplot lays its brush over the marks, which then hear of no hover or click. This passes them on.
import "./style.css";
import type { Model } from "../lib/widget";

const DRAG_PIXELS = 4;

function initialize({ model }: { model: Model }) {
  const abort = new AbortController();
  const brush = `.${model.get("scope")} .selector`;
  let hovered: Element | undefined;
  /** A press on a dot, kept from the brush until it proves to be a drag. */
  let held: { press: MouseEvent; dots: Element[] } | null = null;

  function on(type: "mousedown" | "mousemove" | "mouseup", listener: (event: MouseEvent) => void) {
    const options = { capture: true, signal: abort.signal };
    window.addEventListener(type, (event) => event.isTrusted && listener(event), options);
  }

  function send(target: EventTarget | null | undefined, type: string, like: MouseEvent) {
    const { clientX, clientY } = like;
    const init = { clientX, clientY, bubbles: true, cancelable: true, view: window };
    target?.dispatchEvent(new MouseEvent(type, init));
  }

  /** The foremost dot of each mark beneath the brush, front to back. */
  function dotsAt({ target, clientX, clientY }: MouseEvent): Element[] {
    if (!(target instanceof Element && target.closest(brush))) return [];
    const dots = document.elementsFromPoint(clientX, clientY).filter((at) => at.matches(".dot"));
    const marks = dots.map((dot) => dot.parentElement?.parentElement);
    return dots.filter((_, at) => marks.indexOf(marks[at]) === at);
  }

  on("mousedown", (press) => {
    const dots = press.button ? [] : dotsAt(press);
    held = dots.length ? { press, dots } : null;
    if (held) press.stopPropagation();
  });
  on("mousemove", (event) => {
    if (held) {
      const { press } = held;
      const moved = Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY);
      if (moved <= DRAG_PIXELS) return;
      held = null;
      send(press.target, "mousedown", press);
    }
    const [dot] = event.buttons ? [] : dotsAt(event);
    if (dot === hovered) return;
    send(hovered, "mouseout", event);
    send(dot, "mouseover", event);
    hovered = dot;
  });
  on("mouseup", (event) => {
    for (const dot of held?.dots.reverse() ?? []) send(dot, "click", event);
    held = null;
  });
  return () => abort.abort();
}

export default { initialize };
