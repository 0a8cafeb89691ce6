type Attributes = Record<string, string | number | boolean | null | undefined>;
type Child = Node | string | false | null | undefined;

/** Set attributes. False, null and undefined remove one, except that ARIA states keep "false". */
export function assign<E extends Element>(element: E, attributes: Attributes): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || (value === false && !name.startsWith("aria-"))) {
      element.removeAttribute(name);
    } else element.setAttribute(name, String(value));
  }
  return element;
}

/** Replace an element's children. Strings become text, never markup. */
export function fill<E extends Element>(element: E, ...children: Child[]): E {
  element.replaceChildren(...children.filter((child): child is Node | string => !!child));
  return element;
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
) {
  return fill(assign(document.createElement(tag), attributes), ...children);
}

export function svg<Tag extends keyof SVGElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(assign(element, attributes), ...children);
}

export function button(label: string, onClick: (event: MouseEvent) => void, more: Attributes = {}) {
  const element = html("button", { type: "button", class: "rw-button", ...more }, label);
  element.addEventListener("click", onClick);
  return element;
}

/** Take only the first click of a double click, whose second would land on what the first changed. */
export function single(listener: (event: MouseEvent) => void) {
  return (event: MouseEvent) => (event.detail > 1 ? event.stopPropagation() : listener(event));
}

/** The pointer's position within an element. */
export function pointer(event: MouseEvent, element: Element): [number, number] {
  const box = element.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

/** Hand bytes from Python to the browser as a file. */
export function download(name: string, bytes: DataView) {
  const href = URL.createObjectURL(new Blob([bytes as DataView<ArrayBuffer>]));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
