import { forceLink, forceManyBody, forceSimulation, forceX, forceY } from "d3-force";

export type Place = [number, number];

/** A node and the label beneath it, as a box in pixels. */
export interface Body {
  name: string;
  radius: number;
  labelWidth: number;
  /** Where it is, as shares of the width and the height; undefined if it is new. */
  place: Place | undefined;
  fixed: boolean;
}

type Moving = Body & { x: number; y: number; vx: number; vy: number; fx?: number; fy?: number };

export const LABEL_HEIGHT = 13;
const TICKS = 160;

const halfWidth = (body: Body) => Math.max(body.radius, body.labelWidth / 2) + 5;

/** Push overlapping boxes apart, along the side on which they overlap least. */
function separate(bodies: Moving[]) {
  bodies.forEach((a, at) => {
    for (const b of bodies.slice(at + 1)) {
      const [dx, dy] = [b.x - a.x, b.y - a.y];
      const across = halfWidth(a) + halfWidth(b) - Math.abs(dx);
      const down = a.radius + b.radius + LABEL_HEIGHT + 6 - Math.abs(dy);
      if (across <= 0 || down <= 0) continue;
      const side = across < down ? "x" : "y";
      const push = (side === "x" ? across : down) * ((side === "x" ? dx : dy) < 0 ? -0.5 : 0.5);
      if (!a.fixed) a[side] -= push;
      if (!b.fixed) b[side] += push;
    }
  });
}

/** Spread the picture over the view, leaving a margin that is wider for few nodes. */
function stretch(bodies: Moving[], width: number, height: number) {
  const share = Math.min(0.82, 0.4 + 0.05 * bodies.length);
  for (const [side, length] of [["x", width] as const, ["y", height - LABEL_HEIGHT] as const]) {
    const places = bodies.map((body) => body[side]);
    const [low, high] = [Math.min(...places), Math.max(...places)];
    const room = side === "x" ? length - 2.6 * Math.max(...bodies.map(halfWidth)) : length;
    const factor = Math.max(1, Math.min(1.1, Math.min(room, share * length) / (high - low)));
    for (const body of bodies) body[side] = length / 2 + (body[side] - (low + high) / 2) * factor;
  }
}

/** Place the bodies that are not fixed, inside the view. The same input gives the same result. */
export function layOut(
  bodies: Body[],
  links: { source: number; target: number; strength: number }[],
  width: number,
  height: number,
): Place[] {
  const spacing = Math.min(150, Math.sqrt((width * height) / bodies.length));
  const moving = bodies.map((body, at): Moving => {
    // New nodes start on a spiral, the commonest in the middle.
    const [turn, out] = [at * 2.4, 0.45 * Math.sqrt((at + 0.2) / bodies.length)];
    const [u, v] = body.place ?? [0.5 + out * Math.cos(turn), 0.5 + out * Math.sin(turn)];
    const [x, y] = [u * width, v * height];
    return { ...body, x, y, vx: 0, vy: 0, ...(body.fixed && { fx: x, fy: y }) };
  });
  // Long names reach the sides sooner, where they would pile up.
  const crowding =
    (1.2 * bodies.reduce((sum, body) => sum + body.labelWidth, 0)) / bodies.length / width;
  const linked = Math.min(24, bodies.length);
  const springs = forceLink(links.map((link) => ({ ...link })))
    .distance((link) => Math.max(spacing, 95) * (1.3 - 0.2 * link.strength))
    .strength((link) => (0.03 + 0.25 * link.strength) * Math.min(1, linked / links.length));
  const simulation = forceSimulation(moving)
    .force("springs", springs)
    .force("apart", forceManyBody().strength(-0.025 * spacing ** 2))
    .force("x", forceX(width / 2).strength((0.24 + crowding) * (height / width) ** 1.1))
    .force("y", forceY(height / 2 - LABEL_HEIGHT / 2).strength(0.24))
    .alphaDecay(0.035)
    .stop();
  const clamp = (value: number, low: number, high: number) => Math.max(low, Math.min(high, value));
  for (let tick = 0; tick < TICKS; tick++) {
    simulation.tick();
    if (tick > TICKS / 3) separate(moving);
    if (tick > TICKS * 0.75 && !bodies.some(({ fixed }) => fixed)) stretch(moving, width, height);
    for (const body of moving.filter(({ fixed }) => !fixed)) {
      body.x = clamp(body.x, halfWidth(body), width - halfWidth(body));
      body.y = clamp(body.y, body.radius + 6, height - body.radius - LABEL_HEIGHT - 5);
    }
  }
  return moving.map(({ x, y }) => [x / width, y / height]);
}

/**
 * The center of each label, or null for one that would cover a node, an earlier label or the edge.
 * Labels claim their room in the given order. One that is `needed` takes the least crowded spot.
 */
export function placeLabels(
  nodes: { at: Place; radius: number; labelWidth: number; needed: boolean }[],
  order: number[],
  width: number,
  height: number,
): (Place | null)[] {
  const taken = nodes.map(({ at, radius }) => [...at, radius - 1, radius - 1]);
  const places: (Place | null)[] = nodes.map(() => null);
  for (const index of order) {
    const { at, radius, labelWidth, needed } = nodes[index];
    const [[x, y], w, h] = [at, labelWidth / 2, LABEL_HEIGHT / 2];
    if (x < 0 || x > width) continue;
    const inside = Math.max(w, Math.min(width - w, x));
    const spots: Place[] = [
      [inside, y + radius + h + 2],
      [inside, y - radius - h - 2],
      [x + radius + w + 4, y],
      [x - radius - w - 4, y],
    ];
    if (needed) {
      for (const side of [-1, 1]) {
        const [near, far] = [y + side * (radius + h), y + side * (radius + 3 * h + 2)];
        spots.push([x - w, near], [x + w, near], [inside, far]);
      }
    }
    const fitting = spots.filter(([u, v]) => u >= w && u <= width - w && v >= h && v <= height - h);
    // Covering a node does less harm than covering another name.
    const covered = fitting.map(([u, v]) =>
      taken.reduce((sum, [a, b, c, d], other) => {
        const area = Math.max(0, w + c - Math.abs(u - a)) * Math.max(0, h + d - Math.abs(v - b));
        return sum + area * (other < nodes.length ? 1 : 10);
      }, 0),
    );
    const spot = fitting[covered.indexOf(needed ? Math.min(...covered) : 0)];
    if (!spot) continue;
    places[index] = spot;
    taken.push([...spot, w + 6, h]);
  }
  return places;
}
