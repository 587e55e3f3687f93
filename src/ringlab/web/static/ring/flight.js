// A statement's messages on the ring: packets that cross it, and the trails that they leave.

import { byId, classes, show, svg } from "../dom.js";
import { places } from "./discs.js";

const MOST_TRAILS = 40; // With more trails than this, only the coordinator's are drawn.
const FRAMES = 12;

// Returns a message's curve. It bends to the right of its direction, so that a request and its reply do not overlap.
function route({ source, target, fate }, { seats, size }) {
  const [from, to] = [seats.get(source), seats.get(target)];
  if (!from || !to) return null; // The node has left.
  const [dx, dy] = [to[0] - from[0], to[1] - from[1]];
  const length = Math.hypot(dx, dy);
  const client = seats.get("client");
  const fromMiddle = Math.hypot((from[0] + to[0]) / 2 - client[0], (from[1] + to[1]) / 2 - client[1]);
  const passesClient = ![source, target].includes("client") && fromMiddle < 28;
  const bend = (passesClient ? 66 : 20) / length;
  const control = [(from[0] + to[0]) / 2 - dy * bend, (from[1] + to[1]) / 2 + dx * bend];
  const point = (t) => [0, 1].map((i) => (1 - t) ** 2 * from[i] + 2 * t * (1 - t) * control[i] + t ** 2 * to[i]);
  const clearance = target === "client" ? length * Math.min(29 / Math.abs(dx), 15 / Math.abs(dy)) : size + 3;
  const end = fate === "arrived" ? Math.max(0.5, 1 - clearance / length) : 0.58;
  return Array.from({ length: FRAMES + 1 }, (_, frame) => point((end * frame) / FRAMES));
}

export const look = (step, arrow) => classes("arrow", step.reply && "reply", arrow.fate);

// Draws an arrow's end: a head, a cross if it was lost, or a ring if nothing more was heard of it.
export function tip([x0, y0], [x, y], fate) {
  const d = { arrived: "M0 0L-11 -5V5Z", lost: "M-6 -6L6 6M-6 6L6 -6", unheard: "M0 0a5 5 0 1 0 10 0a5 5 0 1 0 -10 0" };
  const angle = (Math.atan2(y - y0, x - x0) * 180) / Math.PI;
  return svg("path", { class: "tip", d: d[fate], transform: `translate(${x} ${y}) rotate(${angle})` });
}

export function drawTrails(steps) {
  const layout = places();
  const pairs = new Map(steps.flatMap((step) => step.arrows.map((arrow) => [`${arrow.source} ${arrow.target}`, { step, arrow }])));
  const coordinator = steps[0]?.arrows[0].target;
  const trails = [...pairs.values()].filter(({ arrow }) => pairs.size <= MOST_TRAILS || arrow.source === coordinator);
  byId("trails").classList.toggle("thin", pairs.size > MOST_TRAILS / 2);
  show(byId("trails"), trails.map(({ step, arrow }) => {
    const points = route(arrow, layout);
    return points && svg("g", { class: look(step, arrow) },
      svg("path", { d: `M${points.join("L")}` }), tip(points.at(-2), points.at(-1), arrow.fate));
  }));
}

export async function fly(step, duration) {
  const layout = places();
  const packets = step.arrows.flatMap((arrow) => {
    const points = route(arrow, layout);
    if (!points) return [];
    const packet = svg("circle", { r: Math.min(8, 3 + layout.size / 4), class: `packet ${look(step, arrow)}` });
    byId("packets").append(packet);
    const frames = points.map(([x, y]) => ({ transform: `translate(${x}px, ${y}px)` }));
    packet.animate(frames, { duration, easing: "ease-in-out", fill: "forwards" });
    return [packet];
  });
  await new Promise((resolve) => setTimeout(resolve, packets.length ? duration : duration / 2));
  packets.forEach((packet) => packet.remove());
}
