// Keeps an app's picture in the notebook current. Jupyter's own way to update an output stops
// working once the page is reloaded, because the ids that it goes by are not saved.
import type { Model } from "../lib/widget";

interface Output {
  output_type: string;
  data: object;
  metadata?: { rashowidgets?: string };
}

/** The part of JupyterLab's model of a notebook that we use. */
interface Outputs {
  length: number;
  get(at: number): { toJSON(): Output };
  set(at: number, output: Output): void;
}
type InNotebook = Model & {
  widget_manager?: { context?: { model?: { cells?: Iterable<{ outputs?: Outputs }> } } };
};

function initialize({ model }: { model: InNotebook }) {
  function store() {
    const wanted = model.get("outputs") as Record<string, object>;
    for (const { outputs } of model.widget_manager?.context?.model?.cells ?? []) {
      for (let at = 0; outputs && at < outputs.length; at++) {
        const output = outputs.get(at).toJSON();
        const data = wanted[output.metadata?.rashowidgets ?? ""];
        const isStale =
          data &&
          Object.entries(data).some(([kind, content]) => {
            return (output.data as Record<string, unknown>)[kind] !== content;
          });
        if (isStale) outputs.set(at, { ...output, data });
      }
    }
  }
  model.on("change:outputs", store);
  store();
}

export default { initialize };
