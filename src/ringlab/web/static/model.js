// The state that the parts of the page share. Whoever changes it calls `changed`, and every part draws itself again.

import { call } from "./api.js";
import { byId } from "./dom.js";

export const model = {
  cluster: null, // The server's last `state`.
  trouble: "", // Why the last request for `state` failed, if it did.
  partition: null, // What the replicas hold of the watched key, or { error }. `asked` names the table and the key.
  statement: null, // The last statement that was sent. Once it is answered, it has an `answer` and `steps`.
  chosen: new Set(), // The names of the nodes that the user has selected.
  touring: false,
};

const views = [];
export const onChange = (view) => views.push(view);
export const changed = () => views.forEach((view) => view());

// Returns a function that calls `ask` and gives the answer to `accept`, unless a later call was answered first.
export function latest(ask, accept) {
  let asked = 0;
  let accepted = 0;
  return async () => {
    const turn = ++asked;
    const answer = await ask().catch((error) => ({ error: error.message }));
    if (turn < accepted) return;
    accepted = turn;
    accept(answer);
    changed();
  };
}

export const refresh = latest(
  () => call("state", { table: byId("table").value }),
  (state) => {
    model.trouble = state.error ?? "";
    if (!state.error) model.cluster = state;
  },
);

export const firstUp = () => (model.cluster.nodes.find((node) => node.state === "up") ?? model.cluster.nodes[0]).name;

// Groups the nodes by datacenter and rack, in order of first appearance.
export function racks() {
  const byDatacenter = Map.groupBy(model.cluster.nodes, (node) => node.datacenter);
  return [...byDatacenter].flatMap(([datacenter, members]) =>
    [...Map.groupBy(members, (node) => node.rack)].map(([rack, nodes]) => ({ datacenter, rack, nodes })),
  );
}

export const COLOURS = 10;

// Returns the CSS class that colours each node, by the node's name.
export function colours() {
  const by = byId("colour").value;
  const group = (node) => (by === "rack" ? `${node.datacenter}/${node.rack}` : node[by]);
  const groups = [...new Set(model.cluster.nodes.map(group))];
  return new Map(model.cluster.nodes.map((node) => [node.name, `c${groups.indexOf(group(node)) % COLOURS}`]));
}

export function choose(names) {
  const all = names.every((name) => model.chosen.has(name));
  for (const name of names) all ? model.chosen.delete(name) : model.chosen.add(name);
  changed();
}

// Each state has a symbol, so that it can be told without seeing colours.
export const SIGNS = { down: "✕", paused: "‖", joining: "+", leaving: "−", moving: "→", hibernating: "+", "gossip-only": "○" };
