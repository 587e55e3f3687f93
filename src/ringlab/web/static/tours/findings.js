// What a tour's sentences are checked against, and the words for what was found if one is false.

import { counted, listed } from "../dom.js";
import { model } from "../model.js";

// The replicas of the watched key, as last read.
export const replicas = () => model.partition?.replicas ?? [];

// Returns what a replica holds: its values, and any tombstone that is not older than them. It is null if not read.
function heldBy(node) {
  if (!replicas().includes(node) || model.partition.silent[node]) return null;
  const versions = model.partition.items.map((item) => item.versions.find((version) => version.nodes.includes(node)));
  const values = versions.filter(({ value }) => value !== null);
  const outlived = (tombstone) => values.length && values.every(({ timestamp }) => BigInt(timestamp) > BigInt(tombstone.timestamp));
  const deleted = versions.some((version) => version.state === "tombstone" && !outlived(version));
  return listed([...values.map(({ value }) => value), ...(deleted ? ["a tombstone"] : [])]) || "nothing";
}

export const hold = (nodes, what) => nodes.length > 0 && nodes.every((node) => heldBy(node) === what);
export const allHold = (what) => hold(replicas(), what);
export const allBut = (node) => replicas().filter((other) => other !== node);

export const suffers = (node, kind) => model.cluster.faults.some((fault) => fault.kind === kind && fault.nodes.includes(node));

// These three are about the last statement.
export const succeeded = () => model.statement?.answer?.error === "";
export const gave = (value) => succeeded() && String(model.statement.answer.rows) === value;
export const stepsNamed = (label) => (model.statement?.steps ?? []).filter((step) => step.label === label);

function foundInReplicas() {
  const { partition } = model;
  if (!partition || partition.error) return `The key could not be read${partition ? `: ${partition.error}` : ""}.`;
  const groups = [...Map.groupBy(replicas(), heldBy)].map(([held, nodes]) =>
    `${listed(nodes)} ${held === null ? "could not be read" : `${nodes.length === 1 ? "holds" : "hold"} ${held}`}`);
  const stamps = partition.items.flatMap((item) => item.versions.map((version) => Number(version.timestamp)));
  const advice = ` A stamp in the future beats every new write; TRUNCATE ${JSON.parse(partition.asked)[0]} clears it.`;
  return `${groups.join("; ")}.${stamps.some((stamp) => stamp > (Date.now() + 5000) * 1000) ? advice : ""}`;
}

function foundInAnswer() {
  const { answer } = model.statement;
  if (answer.error) return `The statement failed with ${answer.error}.`;
  if (!answer.columns.length) return "The statement succeeded.";
  return `The statement gave ${answer.rows.length === 1 ? answer.rows[0].join(", ") : counted(answer.rows.length, "row")}.`;
}

function foundInFaults() {
  const { faults } = model.cluster;
  return faults.length ? `In force: ${faults.map((fault) => fault.description).join("; ")}.` : "No fault is in force.";
}

// For each part of the page that a step can be about, a function that says what is there now.
export const FOUND = {
  replicas: foundInReplicas,
  rows: foundInAnswer,
  diagram: foundInAnswer,
  faults: foundInFaults,
  ring: () => `The cluster has ${counted(model.cluster.nodes.length, "node")}.`,
};
