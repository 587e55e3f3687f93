// The nodes inside the rings, each with its badges, and the client.

import { byId, classes, counted, show, svg } from "../dom.js";
import { SIGNS, choose, colours, model, racks } from "../model.js";
import { layOut, spread } from "./geometry.js";

const NAMED = 12; // A smaller disc has no room for a name.
const LABELLED = 20; // Under a smaller one, the name of a fault would hide a neighbour.
const MOST_STANDING_OUT = 16;
const BADGE = 8;
const AILMENTS = { partition: "cut off", link: "bad link", clock: "clock off", disk: "bad disk" };

export function badge(kind, [x, y], text) {
  const half = Math.max(BADGE, String(text).length * 4 + 2);
  return svg("g", { class: `badge ${kind}`, transform: `translate(${x} ${y})` },
    svg("rect", { x: -half, y: -BADGE, width: 2 * half, height: 2 * BADGE, rx: kind === "hints" ? 3 : BADGE }),
    svg("text", {}, text));
}

const rankOf = (node) => (model.partition?.replicas ?? []).indexOf(node.name) + 1;
const faultsOf = (node) => [...new Set(model.cluster.faults.filter(({ nodes }) => nodes.includes(node.name)).map(({ kind }) => kind))];

// Returns the names of the nodes that are drawn large even in a crowd: replicas, then the chosen, then the ailing.
function standingOut() {
  const { nodes } = model.cluster;
  const reasons = [rankOf, (node) => model.chosen.has(node.name), (node) => SIGNS[node.state] || faultsOf(node).length];
  return [...new Set(reasons.flatMap((reason) => nodes.filter(reason).map((node) => node.name)))].slice(0, MOST_STANDING_OUT);
}

// Returns where the rings, the nodes and the client are drawn.
export function places() {
  const layout = layOut(racks(), byId("ring").clientWidth, byId("ring").clientHeight);
  if (layout.size < NAMED) spread(layout.seats, standingOut(), 2 * NAMED + BADGE);
  return layout;
}

function disc(node, [x, y], size, colour) {
  const look = classes("disc", colour, node.state, rankOf(node) && "replica", model.chosen.has(node.name) && "chosen");
  return svg("g", { class: look, transform: `translate(${x} ${y})`, "data-node": node.name },
    svg("title", {}, `${node.name}: ${node.state}`, node.hints && `, with ${counted(node.hints, "hint")}`),
    svg("circle", { r: size, class: "body" }),
    size >= NAMED && svg("text", { "font-size": Math.max(11, Math.floor(size * 0.75)) }, node.name));
}

function tags(node, [x, y], size) {
  if (size < NAMED) return null;
  const corner = size * 0.7 + 4;
  const kinds = faultsOf(node);
  return svg("g", { class: "tags", transform: `translate(${x} ${y})` },
    kinds.includes("partition") && svg("circle", { r: size + 4, class: "fence" }),
    rankOf(node) && badge("rank", [-corner, -corner], rankOf(node)),
    SIGNS[node.state] && badge("sign", [corner, -corner], SIGNS[node.state]),
    node.hints && badge("hints", [corner, corner], node.hints > 99 ? "…" : node.hints),
    kinds.length && (size >= LABELLED
      ? svg("text", { y: size + 12, class: "ailment" }, kinds.map((kind) => AILMENTS[kind] ?? kind).join(", "))
      : badge("sign", [-corner, corner], "!")));
}

// In a crowd, only the nodes that stand out are named. They are drawn last, and all tags after them, so that no
// neighbour hides them.
export function drawDiscs({ seats, size }) {
  const colour = colours();
  const large = standingOut();
  const sizeOf = (node) => (large.includes(node.name) ? Math.max(size, NAMED) : size);
  const nodes = model.cluster.nodes.toSorted((a, b) => sizeOf(a) - sizeOf(b));
  show(byId("discs"),
    svg("g", { class: "client", transform: `translate(${seats.get("client")})` },
      svg("rect", { x: -26, y: -12, width: 52, height: 24, rx: 6 }), svg("text", {}, "client")),
    nodes.map((node) => disc(node, seats.get(node.name), sizeOf(node), colour.get(node.name))),
    nodes.map((node) => tags(node, seats.get(node.name), sizeOf(node))));
}

byId("discs").addEventListener("click", ({ target }) => {
  const name = target.closest(".disc")?.dataset.node;
  if (name) choose([name]);
});
