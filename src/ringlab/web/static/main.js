// Starts the page, and keeps it live.

import "./nodes.js";
import "./ring.js";
import "./tours.js";
import { followStory } from "./console.js";
import { byId, counted, show } from "./dom.js";
import { COLOURS, changed, model, onChange, racks, refresh } from "./model.js";
import { refreshPartition } from "./partition.js";

const POLL_MS = 700;

onChange(() => {
  const { cluster, trouble } = model;
  byId("trouble").hidden = !trouble;
  show(byId("trouble"), trouble);
  if (!cluster) return;
  const up = cluster.nodes.filter((node) => node.state === "up").length;
  const datacenters = new Set(cluster.nodes.map((node) => node.datacenter)).size;
  const facts = [`${up} of ${counted(cluster.nodes.length, "node")} up`, counted(racks().length, "rack")];
  show(byId("summary"), [`Cluster ${cluster.name}`, ...facts, counted(datacenters, "datacenter")].join("  ·  "));
  byId("welcome").hidden = cluster.tables.length > 0 || model.touring || !up;
});

async function poll() {
  if (!document.hidden) {
    const first = !model.cluster;
    await refresh();
    if (first && model.cluster) open();
    await Promise.all([refreshPartition(), followStory()]);
  }
  setTimeout(poll, POLL_MS);
}

function open() {
  document.querySelector("main").hidden = false;
  if (model.cluster.nodes.length > COLOURS && racks().length > 1) byId("colour").value = "rack";
  changed();
}

poll();
