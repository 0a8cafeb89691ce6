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
    const worth = grams(letters).map(
      (gram, at) => (uses.get(gram) ?? 1) ** -2 + 1e-6 * Math.abs(at - letters.length / 2),
    );
    const total = (from: number, to: number) =>
      worth.slice(Math.max(0, from - GRAM + 1), to).reduce((sum, value) => sum + value, 0);
    for (let keep = Math.floor((letters.length * width) / full); keep > 1; keep--) {
      const gone = letters.length - keep;
      const first = Math.min(GRAM, keep >> 1);
      const losses = Array.from({ length: keep - first + 1 }, (_, at) =>
        total(first + at, first + at + gone),
      );
      const start = first + losses.indexOf(Math.min(...losses));
      const cut = `${letters.slice(0, start).join("")}…${letters.slice(start + gone).join("")}`;
      if (textWidth(cut, size) <= width) return cut;
    }
    return "…";
  });
}

/** "1 model", "1,204 models". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}
