const ruler = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;
let family = "";

/** The width in pixels of a label in the theme's font. */
export function textWidth(text: string, size = 11): number {
  family ||= getComputedStyle(document.querySelector(".rw") ?? document.body).fontFamily;
  ruler.font = `${size}px ${family}`;
  return ruler.measureText(text).width;
}

/** Cut a label in the middle to fit a width: names of columns often differ only at the end. */
export function shorten(text: string, width: number, size = 11): string {
  const full = textWidth(text, size);
  if (full <= width) return text;
  const letters = [...text];
  for (let keep = Math.floor((letters.length * width) / full); keep > 1; keep--) {
    const tail = letters.slice(letters.length - Math.floor(keep / 2));
    const cut = `${letters.slice(0, Math.ceil(keep / 2)).join("")}…${tail.join("")}`;
    if (textWidth(cut, size) <= width) return cut;
  }
  return "…";
}

const GRAM = 3;

/** Cut labels to fit a width, each where it differs least from the others. */
export function shortenAmong(texts: string[], width: number, size = 11): string[] {
  const grams = (letters: string[]) =>
    letters.map((_, at) => letters.slice(at, at + GRAM).join(""));
  const uses = new Map<string, number>();
  for (const text of texts) {
    for (const gram of new Set(grams([...text]))) uses.set(gram, (uses.get(gram) ?? 0) + 1);
  }
  return texts.map((text) => {
    const full = textWidth(text, size);
    if (full <= width) return text;
    const letters = [...text];
    // A run of letters that few names have tells them apart. Between equals, the ends tell more.
    const before = [0];
    grams(letters).forEach((gram, at) => {
      const worth = (uses.get(gram) ?? 1) ** -2 + 1e-6 * Math.abs(at - letters.length / 2);
      before.push(before[at] + worth);
    });
    const end = letters.length;
    const worth = (from: number, to: number) =>
      before[to === end ? end : Math.max(from, to - GRAM + 1)] - before[from];
    const part = (from: number, to: number) => letters.slice(from, to).join("");
    for (let keep = Math.floor((end * width) / full); keep > 1; keep--) {
      const cuts: [number, string][] = [];
      for (let head = Math.min(GRAM, keep >> 1); head <= keep; head++) {
        const tail = end - keep + head;
        // Keeping the start reads better, so it is given up only for a clear gain.
        cuts.push([worth(0, head) + worth(tail, end) + 0.5, `${part(0, head)}…${part(tail, end)}`]);
      }
      for (let from = 1; from + keep <= end; from++) {
        cuts.push([worth(from, from + keep - 1), `…${part(from, from + keep - 1)}…`]);
      }
      const [, cut] = cuts.reduce((best, next) => (next[0] > best[0] ? next : best));
      if (textWidth(cut, size) <= width) return cut;
    }
    return "…";
  });
}

/** "1 model", "1,204 models". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}
