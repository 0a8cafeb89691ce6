import { decode } from "./codec";
import { html } from "./dom";
import type { Component, Host } from "./host";
import { onWidth } from "./resize";

/** The part of anywidget's model that we use. */
export interface Model {
  get(key: string): unknown;
  set(key: string, value: unknown): void;
  save_changes(): void;
  send(content: unknown, callbacks?: unknown, buffers?: ArrayBuffer[]): void;
  on(event: string, listener: (...values: never[]) => void): void;
  off(event: string, listener: (...values: never[]) => void): void;
}

const laptop = matchMedia("(max-height: 900px)");

/** Adapt a component to anywidget: `export default widget(component)`. */
export function widget<State>(component: Component<State>) {
  function render({ model, el }: { model: Model; el: HTMLElement }) {
    const abort = new AbortController();
    const keys = model.get("state_keys") as string[];
    const state = Object.fromEntries(keys.map((key) => [key, decode(model.get(key))]));
    const root = html("div", { class: `rw-${model.get("bundle")}` });
    const failure = html("p", { class: "rw-failure", role: "alert" });
    el.classList.add("rw", "rw-view");
    el.append(root, failure);

    function listen(event: string, listener: (...values: never[]) => void) {
      model.on(event, listener);
      abort.signal.addEventListener("abort", () => model.off(event, listener));
    }

    const host = {
      state: state as State,
      width: 0,
      live: !model.get("offline"),
      signal: abort.signal,
      set(patch) {
        for (const [key, value] of Object.entries(patch)) model.set(key, value);
        model.save_changes();
      },
      send(action, payload = {}, bytes) {
        model.send({ action, payload, shown }, undefined, bytes ? [bytes] : []);
      },
      receive(listener) {
        listen("msg:custom", (message, buffers: DataView[]) => listener(message, buffers?.[0]));
      },
    } satisfies Host<State>;

    const draw = component(root, host);
    let dirty = new Set<PropertyKey>(keys);
    let shown = model.get("shown");

    function flush() {
      if (!host.width || !dirty.size || abort.signal.aborted) return;
      const changed = dirty;
      dirty = new Set();
      shown = model.get("shown");
      state.height = (laptop.matches && model.get("laptop_height")) || model.get("height");
      failure.textContent = model.get("failure") as string;
      try {
        draw((...asked) => asked.some((key) => changed.has(key)));
      } catch (error) {
        failure.textContent = `This view could not be drawn: ${error}`;
        console.error(error);
      }
    }

    for (const key of keys) {
      listen(`change:${key}`, () => {
        state[key] = decode(model.get(key));
        dirty.add(key);
        queueMicrotask(flush);
      });
    }
    const resize = () => {
      dirty.add("height");
      flush();
    };
    laptop.addEventListener("change", resize, { signal: abort.signal });
    onWidth(el, abort.signal, (width) => {
      host.width = width;
      dirty.add("width");
      flush();
    });
    return () => abort.abort();
  }
  return { render };
}
