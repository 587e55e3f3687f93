// One ring for each datacenter: its ranges by owner, its racks, and the watched key's walk round it.

import { byId, classes, counted, listed, show, svg } from "../dom.js";
import { changed, colours, model, onChange } from "../model.js";
import { badge, drawDiscs, places } from "./discs.js";
import { arc, at } from "./geometry.js";

const LETTER = 7.5; // About the width of a letter in a label.

const circumference = (radius) => 2 * Math.PI * radius;

// Returns the classes that colour a range. Choosing nodes singles out the ranges that they own, and in a paler
// shade of their colour those that they keep a copy of.
function shade({ owner, replicas }, colour) {
  if (!model.chosen.size || model.chosen.has(owner)) return colour.get(owner);
  const keeper = replicas.find((node) => model.chosen.has(node));
  return keeper ? classes(colour.get(keeper), "copied") : "faded";
}

function range(each, { rim, thickness }, colour, silent) {
  const { start, share, owner, replicas, datacenter } = each;
  const radius = rim - thickness / 2;
  const length = share * circumference(radius);
  const gap = length > 3 ? 0.5 / circumference(radius) : 0;
  const d = arc(start + gap, start + share - gap, radius);
  const [x, y] = at(start + share / 2, radius);
  return svg("g", { class: classes("range", shade(each, colour)), "stroke-width": thickness },
    svg("title", {}, `${(share * 100).toFixed(2)}% of the ring, up to a token of ${owner}. Replicas in ${datacenter}: ${replicas.join(", ") || "none"}`),
    svg("path", { d }),
    silent && svg("path", { d, class: "hatched" }),
    !silent && length > LETTER * owner.length + 4 && svg("text", { x, y }, owner));
}

function sector({ datacenter, rack, from, to }, { inner, outer }, id, alone) {
  const middle = (from + to) / 2;
  const below = middle > 0.25 && middle < 0.75; // In the lower half, text is reversed to stay upright.
  const room = (to - from) * circumference(outer - 8);
  const name = [alone && `${datacenter} / ${rack}`, rack].find((text) => text && text.length * LETTER < room);
  return svg("g", { class: "sector" },
    svg("path", { d: arc(from, to, (inner + outer) / 2), "stroke-width": outer - inner }),
    svg("path", { id, d: below ? arc(to, from, outer - 8) : arc(from, to, outer - 8), class: "guide" }),
    svg("text", {}, svg("textPath", { href: `#${id}`, startOffset: "50%" }, name)));
}

function walk({ turn, walk: steps, replicas }, { datacenter, rim, thickness }) {
  const ahead = (step) => turn + ((step.turn - turn + 1) % 1);
  const taken = steps.filter((step) => step.taken && step.datacenter === datacenter);
  const gap = Math.min(18 / circumference(rim + 15), 0.8 / taken.length);
  let place = turn + gap * 0.6;
  const labels = taken.map((step) => {
    place = Math.max(ahead(step), place + gap);
    return svg("g", {},
      svg("path", { d: `M${at(ahead(step), rim)}L${at(ahead(step), rim + 4)}`, class: "leader" }),
      svg("path", { d: `${arc(ahead(step), place, rim + 4)}L${at(place, rim + 15)}`, class: "leader" }),
      badge("rank", at(place, rim + 15), replicas.indexOf(step.node) + 1));
  });
  return [
    taken.length && svg("path", { d: arc(turn, ahead(taken.at(-1)), rim + 4), class: "stroll" }),
    labels,
    svg("path", { d: `M${at(turn, rim + 10)}L${at(turn, rim - thickness - 2)}`, class: "pin" }),
    badge("key", at(turn, rim + 11), "key"),
  ];
}

function replication({ keyspace }) {
  if (!keyspace) return "ranges by owner";
  const { class: strategy, ...factors } = keyspace.replication;
  if (strategy.endsWith("SimpleStrategy")) return `${keyspace.name} keeps ${counted(+factors.replication_factor, "replica")}`;
  return `${keyspace.name} keeps ${Object.entries(factors).map(([name, factor]) => `${factor} in ${name}`).join(", ")}`;
}

onChange(() => {
  const { cluster, partition, chosen } = model;
  if (!cluster) return;
  const colour = colours();
  const layout = places();
  const alone = layout.rings.length === 1;
  const silent = new Set(cluster.nodes.filter(({ state }) => ["down", "paused"].includes(state)).map(({ name }) => name));
  const inEachRing = (draw) =>
    layout.rings.map((ring, index) => svg("g", { transform: `translate(${ring.centre})` }, draw(ring, index)));
  show(byId("replication"), replication(cluster));
  show(byId("singled"), chosen.size
    ? `Bright: owned by ${chosen.size > 2 ? "those chosen" : listed([...chosen])}. Paler: copies kept.`
    : "Choose a node to single out its ranges.");
  show(byId("band"), inEachRing((ring, index) => [
    ring.sectors.map((each, place) => sector(each, ring, `sector-${index}-${place}`, alone)),
    cluster.ranges.filter((each) => each.datacenter === ring.datacenter)
      .map((each) => range(each, ring, colour, silent.has(each.owner))),
    !alone && svg("text", { class: "datacenter" }, ring.datacenter),
  ]));
  show(byId("walk"), partition?.walk && inEachRing((ring) => walk(partition, ring)));
  drawDiscs(layout);
});

byId("colour").addEventListener("change", changed);
new ResizeObserver(changed).observe(byId("placement"));
