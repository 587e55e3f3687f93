// Starts the page, and keeps it live.

import "./nodes/commands.js";
import "./nodes/list.js";
import "./replicas/comparison.js";
import "./ring/ring.js";
import "./tours/guide.js";
import { byId, counted, show } from "./dom.js";
import { COLOURS, changed, model, onChange, racks, refresh } from "./model.js";
import { refreshPartition, restoreKey } from "./replicas/key.js";
import { followStory } from "./statement/console.js";

const POLL_MS = 700;

onChange(() => {
  const { cluster, trouble } = model;
  byId("trouble").hidden = !trouble;
  show(byId("trouble"), trouble);
  if (!cluster) return;
  const up = cluster.nodes.filter((node) => node.state === "up").length;
  const datacenters = new Set(cluster.nodes.map((node) => node.datacenter)).size;
  const facts = [`${up} of ${counted(cluster.nodes.length, "node")} up`, counted(racks().length, "rack")];
  show(byId("summary"), [...facts, counted(datacenters, "datacenter"), `cluster ${cluster.name}`].join(" · "));
  byId("welcome").hidden = cluster.tables?.length !== 0 || model.touring;
});

async function poll() {
  if (!document.hidden) {
    const first = !model.cluster;
    await refresh();
    if (first && model.cluster) open();
    await restoreKey();
    await Promise.all([refreshPartition(), followStory()]);
  }
  setTimeout(poll, POLL_MS);
}

function open() {
  document.querySelector("main").hidden = false;
  const datacenters = [...Map.groupBy(model.cluster.nodes, (node) => node.datacenter).values()];
  const coloursRepeat = datacenters.some((nodes) => nodes.length > COLOURS);
  if (coloursRepeat && racks().length > datacenters.length) byId("colour").value = "rack";
  changed();
}

poll();
