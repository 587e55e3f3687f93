// The watched key's replicas: who they are, why, and what each of them holds.
// A cell has a line for each version rather than a column for each replica, so any number of replicas fit.

import { byId, classes, counted, html, listed, show } from "../dom.js";
import { colours, model, onChange } from "../model.js";

const MOST_STEPS = 40;

function moment(timestamp) {
  const date = new Date(Number(timestamp) / 1000);
  const isClockTime = timestamp.length === 16 && !timestamp.startsWith("-"); // A timestamp can be any number.
  if (!isClockTime) return timestamp;
  const [day, today] = [date, new Date()].map((each) => each.toISOString().slice(0, 10));
  return `${day === today ? "" : `${day} `}${date.toISOString().slice(11, 19)}.${timestamp.slice(-6)}Z`;
}

const name = (node, colour) => html("b", { class: classes("name", colour.get(node)) }, node);

function roll({ token, replicas, silent }, colour) {
  return html("p", { id: "roll" },
    replicas.map((node, index) =>
      html("span", silent[node] ? { class: "unread", title: silent[node] } : {},
        html("span", { class: "rank" }, index + 1), name(node, colour), silent[node] && " not read")),
    html("span", { id: "token" }, "token ", html("code", {}, token)));
}

function cell({ row, column, rule, versions }, colour) {
  const contested = versions.length > 1;
  const heading = html("th", { scope: "rowgroup", rowspan: versions.length },
    column, " ", row && html("small", { class: "row" }, row), html("small", { class: "rule" }, rule));
  return html("tbody", {}, versions.map(({ nodes, state, value, timestamp, wins }, index) =>
    html("tr", { class: classes(wins && contested && "wins", !wins && "loses") },
      !index && heading,
      html("td", {},
        html("span", { class: "value" }, contested && (wins ? "✓ " : "✕ "), value ?? `(${state})`), " ",
        timestamp && html("small", { title: `${timestamp} µs` }, moment(timestamp), value && state !== "live" && ` ${state}`)),
      html("td", { class: "holders" }, nodes.map((node) => name(node, colour))))));
}

function comparison(partition) {
  const { items, left_out, more } = partition;
  const colour = colours();
  return [
    roll(partition, colour),
    html("table", {}, items.map((item) => cell(item, colour))),
    left_out && html("p", { class: "aside" }, `Left out: ${counted(left_out, "more cell")}. Those that differ come first.`),
    more && html("p", { class: "aside" }, "Later rows were not read."),
  ];
}

function walk(steps) {
  const line = ({ node, datacenter, rack, taken, why }) =>
    html("li", { class: taken ? "" : "absent" }, html("b", {}, `${taken ? "Takes" : "Skips"} ${node}`), ` (${datacenter} / ${rack}). ${why}`);
  const told = steps.filter((step, index) => step.taken || index < MOST_STEPS);
  return html("details", {}, html("summary", {}, "Why these nodes? The walk, clockwise from the key"),
    html("ol", {}, told.map(line)),
    told.length < steps.length && html("p", { class: "aside" }, `${steps.length - told.length} more skips are left out.`));
}

// Returns a class and a few words. They are green only if every replica was read to its end.
function verdict({ replicas, silent, items, agree, more }) {
  const unread = Object.keys(silent);
  const read = replicas.filter((node) => !silent[node]);
  if (!read.length) return ["bad", "no replica could be read"];
  if (!agree) return ["bad", "≠ they differ"];
  if (read.length === 1) return ["", unread.length ? `only ${read[0]} was read: nothing is compared` : `${read[0]} is the only replica`];
  const finding = `${items.length ? "agree" : "hold nothing"}${more ? " in their first rows" : ""}`;
  if (unread.length) return ["", `${listed(unread)} not read; the others ${finding}`];
  return more || !items.length ? ["", `they ${finding}`] : ["good", "= they agree"];
}

function prompt({ tables }) {
  if (!tables) return "No node answers, so the tables are unknown.";
  return tables.length ? "Type a key to see its token, and what each replica holds." : "There is no table to look into.";
}

onChange(() => {
  const { cluster, partition } = model;
  if (!cluster) return;
  const found = partition && !partition.error;
  const [kind, words] = found ? verdict(partition) : ["", ""];
  byId("verdict").className = kind;
  show(byId("verdict"), words);
  show(byId("replicas"), found
    ? [comparison(partition), walk(partition.walk)]
    : html("p", { class: partition ? "bad" : "vacant" }, partition?.error ?? prompt(cluster)));
});
