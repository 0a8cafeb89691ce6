import { button, html } from "../lib/dom";
import { guardKeys } from "../lib/keys";
import { widget } from "../lib/widget";
import "./style.css";

export default widget<{ caption: string; code: string }>((root, host) => {
  const caption = html("span", { class: "rw-hint" });
  const code = html("code", { class: "mathjax_ignore tex2jax_ignore" });
  const copy = button("Copy", press, { class: "rw-button rw-quiet" });
  root.append(caption, code, copy);
  guardKeys(root, undefined, false);

  // This view is on every page that starts from a table, so it tells that one has loaded.
  if (host.live) queueMicrotask(() => host.send("arrived"));

  async function press() {
    getSelection()?.selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(host.state.code);
      copy.textContent = "Copied";
    } catch {
      // A page that is not served securely has no clipboard.
      copy.textContent = "Press Ctrl+C";
    }
  }

  return () => {
    root.hidden = !host.state.code;
    caption.textContent = host.state.caption;
    code.textContent = host.state.code;
    copy.textContent = "Copy";
  };
});
