/** Call back with each new width. A hidden tab has width zero, which is not worth drawing. */
export function onWidth(element: Element, signal: AbortSignal, listener: (width: number) => void) {
  let last = 0;
  const observer = new ResizeObserver(([entry]) => {
    const width = Math.floor(entry.contentRect.width);
    if (!width || width === last) return;
    last = width;
    // Drawing changes the height, which an observer may not do in its own callback.
    requestAnimationFrame(() => {
      // It may be hidden by now, as during a change of theme, and would measure as empty.
      if (element.getBoundingClientRect().width) return listener(width);
      // If it is back within this frame, the observer sees no change. A new observation reports.
      last = 0;
      observer.unobserve(element);
      if (!signal.aborted) observer.observe(element);
    });
  });
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}
