// The ring: ranges by owner outside, the nodes in their racks inside, and the watched key's walk.

import { byId, classes, counted, show, svg } from "./dom.js";
import { arc, at, seat } from "./geometry.js";
import { SIGNS, changed, choose, colours, model, onChange, racks } from "./model.js";

const BAND = 232; // The radius of the middle of the ranges.
const RIM = 247;
const LABEL_GAP = 0.016; // The gap between the labels of a walk, as a fraction of the circle.
const AILMENTS = { partition: "cut off", link: "bad link", clock: "clock off", disk: "bad disk" };

// Where a node, or the client, is drawn.
export function places() {
  const { seats, size } = seat(racks());
  return { size, seats: seats.set("client", [0, 0]) };
}

function range({ start, share, owner, replicas }, colour, silent, crowded) {
  const gap = crowded ? 0 : Math.min(0.0008, share / 4);
  const d = arc(start + gap, start + share - gap, BAND);
  const [x, y] = at(start + share / 2, BAND);
  const faded = model.chosen.size && !model.chosen.has(owner);
  return svg("g", { class: classes("range", colour, faded && "faded") },
    svg("title", {}, `${(share * 100).toFixed(2)}% of the ring, ending at a token of ${owner}. Replicas: ${replicas.join(", ")}`),
    svg("path", { d }),
    silent && svg("path", { d, class: "hatched" }),
    !silent && share > 0.007 * owner.length && svg("text", { x, y }, owner));
}

function sector({ datacenter, rack, from, to }, index, { inner, outer }) {
  const middle = (from + to) / 2;
  const below = middle > 0.25 && middle < 0.75; // In the lower half, text is reversed to stay upright.
  const room = (to - from) * 2 * Math.PI * outer;
  const name = [`${datacenter} / ${rack}`, rack].find((text) => text.length * 8 < room);
  const line = below ? arc(to, from, outer - 12) : arc(from, to, outer - 12);
  return svg("g", { class: "sector" },
    svg("path", { d: arc(from, to, (inner + outer) / 2), "stroke-width": outer - inner }),
    svg("path", { id: `sector-${index}`, d: line, class: "guide" }),
    svg("text", {}, svg("textPath", { href: `#sector-${index}`, startOffset: "50%" }, name)));
}

function badge(kind, [x, y], radius, text) {
  return svg("g", { class: `badge ${kind}`, transform: `translate(${x} ${y})` },
    svg("rect", { x: -radius, y: -radius, width: 2 * radius, height: 2 * radius, rx: kind === "hints" ? 3 : radius }),
    svg("text", { "font-size": radius * 1.3 }, text));
}

function disc(node, [x, y], size, colour) {
  const holds = model.partition?.replicas?.includes(node.name);
  const look = classes("disc", colour, node.state, holds && "replica", model.chosen.has(node.name) && "chosen");
  return svg("g", { class: look, transform: `translate(${x} ${y})`, "data-node": node.name },
    svg("title", {}, `${node.name}: ${node.state}`, node.hints && `, with ${counted(node.hints, "hint")}`),
    svg("circle", { r: size, class: "body" }),
    svg("text", { "font-size": size * 0.8 }, node.name));
}

// Returns a node's tags. They are drawn after all the nodes' discs, so that no neighbour hides them.
function tags(node, [x, y], size) {
  const rank = (model.partition?.replicas ?? []).indexOf(node.name) + 1;
  const [corner, small] = [size * 0.8, Math.max(9, size * 0.4)];
  const faults = model.cluster.faults.filter(({ nodes }) => nodes.includes(node.name));
  const kinds = [...new Set(faults.map(({ kind }) => kind))];
  return svg("g", { class: "tags", transform: `translate(${x} ${y})` },
    kinds.includes("partition") && svg("circle", { r: size * 1.2, class: "fence" }),
    rank && badge("rank", [-corner, -corner], small, rank),
    SIGNS[node.state] && badge("sign", [corner, -corner], small, SIGNS[node.state]),
    node.hints && badge("hints", [corner, corner], small, node.hints > 99 ? "…" : node.hints),
    kinds.length && (size > 20
      ? svg("text", { y: size + 17, class: "ailment" }, kinds.map((kind) => AILMENTS[kind]).join(", "))
      : badge("sign", [-corner, corner], small, "!")));
}

function walk({ turn, walk: steps }) {
  const ahead = (step) => turn + ((step.turn - turn + 1) % 1);
  const taken = steps.filter((step) => step.taken);
  const gap = Math.min(LABEL_GAP, 0.8 / taken.length);
  let place = turn + 0.007;
  const labels = taken.map((step, index) => {
    place = Math.max(ahead(step), place + gap);
    return svg("g", {},
      svg("path", { d: `M${at(ahead(step), RIM)}L${at(ahead(step), RIM + 7)}`, class: "leader" }),
      svg("path", { d: `${arc(ahead(step), place, RIM + 7)}L${at(place, RIM + 27)}`, class: "leader" }),
      badge("rank", at(place, RIM + 27), 12, index + 1));
  });
  const [x, y] = at(turn, RIM + 28);
  return [
    steps.length && svg("path", { d: arc(turn, ahead(steps.at(-1)), RIM + 7), class: "stroll" }),
    labels,
    svg("path", { d: `M${at(turn, RIM + 20)}L${at(turn, BAND - 17)}`, class: "pin" }),
    svg("g", { class: "key", transform: `translate(${x} ${y})` },
      svg("rect", { x: -22, y: -13, width: 44, height: 26, rx: 13 }), svg("text", {}, "key")),
  ];
}

function replication({ keyspace }) {
  if (!keyspace) return "ranges by owner";
  const { class: strategy, ...factors } = keyspace.replication;
  if (strategy === "SimpleStrategy") return `${keyspace.name} keeps ${counted(+factors.replication_factor, "replica")}`;
  return `${keyspace.name} keeps ${Object.entries(factors).map(([name, factor]) => `${factor} in ${name}`).join(", ")}`;
}

onChange(() => {
  const { cluster, partition } = model;
  if (!cluster) return;
  const colour = colours();
  const layout = seat(racks());
  const silent = new Set(cluster.nodes.filter(({ state }) => ["down", "paused"].includes(state)).map(({ name }) => name));
  const crowded = cluster.ranges.length > 300;
  show(byId("replication"), replication(cluster));
  show(byId("band"),
    layout.sectors.map((each, index) => sector(each, index, layout)),
    cluster.ranges.map((each) => range(each, colour.get(each.owner), silent.has(each.owner), crowded)));
  show(byId("walk"), partition?.walk && walk(partition));
  show(byId("discs"),
    svg("g", { class: "client" }, svg("rect", { x: -34, y: -16, width: 68, height: 32, rx: 7 }), svg("text", {}, "client")),
    cluster.nodes.map((node) => disc(node, layout.seats.get(node.name), layout.size, colour.get(node.name))),
    cluster.nodes.map((node) => tags(node, layout.seats.get(node.name), layout.size)));
});

byId("colour").addEventListener("change", changed);
byId("discs").addEventListener("click", ({ target }) => {
  const name = target.closest(".disc")?.dataset.node;
  if (name) choose([name]);
});
