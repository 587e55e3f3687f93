// The watched key: its token, the walk that finds its replicas, and what each of them holds.

import { call } from "./api.js";
import { byId, classes, html, offer, show } from "./dom.js";
import { changed, colours, latest, model, onChange, refresh } from "./model.js";

const TYPING_MS = 150;
const MOST_STEPS = 40;

const inputs = () => [...byId("key").querySelectorAll("input")];

export const refreshPartition = latest(
  async () => {
    const key = inputs().map((input) => input.value);
    return key.some(Boolean) ? call("partition", { table: byId("table").value, key }) : null;
  },
  (partition) => (model.partition = partition),
);

export async function watch(table, ...key) {
  byId("table").value = table;
  changed();
  inputs().forEach((input, index) => (input.value = key[index] ?? ""));
  await Promise.all([refresh(), refreshPartition()]);
}

function moment(timestamp) {
  const date = new Date(Number(timestamp) / 1000);
  const isClockTime = timestamp.length === 16 && !timestamp.startsWith("-"); // A timestamp can be any number.
  return isClockTime ? [date.toISOString().slice(11, 19), html("wbr", {}), `.${timestamp.slice(-6)}`] : timestamp;
}

function held(item, node, silent) {
  if (silent[node]) return html("td", { class: "absent", title: silent[node] }, "not read");
  const { state, value, timestamp, wins } = item.versions.find((version) => version.nodes.includes(node));
  const contested = item.versions.length > 1;
  return html("td", { class: classes(wins && contested && "wins", !wins && "loses") },
    html("span", { class: "value" }, contested && (wins ? "✓ " : "✕ "), value ?? `(${state})`),
    timestamp && html("small", { title: `${timestamp} µs` }, moment(timestamp), value && state !== "live" && ` ${state}`));
}

function comparison({ replicas, silent, items, more }) {
  const colour = colours();
  const heading = (node, index) =>
    html("th", { scope: "col", class: colour.get(node) }, html("span", { class: "rank" }, index + 1), html("b", {}, node));
  return html("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "What each replica holds" },
    html("table", {},
      html("thead", {}, html("tr", {},
        html("th", { scope: "col" }, "cell"), replicas.map(heading), html("th", { scope: "col" }, "why"))),
      html("tbody", {}, items.map((item) => html("tr", {},
        html("th", { scope: "row" }, item.column, item.row && html("small", {}, item.row)),
        replicas.map((node) => held(item, node, silent)),
        html("td", { class: "rule" }, item.rule))))),
    more && html("p", { class: "aside" }, "Later cells are left out."));
}

function walk(steps) {
  const line = ({ node, datacenter, rack, taken, why }) =>
    html("li", { class: taken ? "" : "absent" }, html("b", {}, `${taken ? "Takes" : "Skips"} ${node}`), ` (${datacenter} / ${rack}). ${why}`);
  const told = steps.filter((step, index) => step.taken || index < MOST_STEPS);
  return html("details", {}, html("summary", {}, "Why these nodes? The walk, clockwise from the key"),
    html("ol", {}, told.map(line)),
    told.length < steps.length && html("p", { class: "aside" }, `${steps.length - told.length} more skips are left out.`));
}

function verdict({ replicas, silent, items, agree }) {
  const unread = Object.keys(silent);
  if (unread.length === replicas.length) return ["bad", "no replica could be read"];
  if (!agree) return ["bad", "≠ they differ"];
  const finding = items.length ? "agree" : "hold nothing";
  return unread.length ? ["", `${unread.join(", ")} not read; the others ${finding}`] : ["good", `= they ${finding}`];
}

onChange(() => {
  const { cluster, partition } = model;
  if (!cluster) return;
  // If no node answers, the tables are unknown, so the list keeps the ones that it has.
  if (cluster.nodes.some((node) => node.load !== null)) {
    offer(byId("table"), cluster.tables.map((table) => table.name));
    const columns = cluster.tables.find((table) => table.name === byId("table").value)?.key ?? [];
    show(byId("key"), columns.map((column, index) =>
      html("label", {}, !index && "Key ",
        html("input", { placeholder: column, "aria-label": `Key: ${column}`, spellcheck: false, autocomplete: "off" }))));
  }
  byId("lookup").hidden = !byId("table").value;
  const found = partition && !partition.error;
  const [kind, words] = found ? verdict(partition) : ["", ""];
  byId("verdict").className = kind;
  show(byId("verdict"), words);
  show(byId("token"), found && ["token ", html("code", {}, partition.token)]);
  const prompt = cluster.tables.length ? "Type a key to see its token, and what each replica holds." : "There is no table to look into.";
  show(byId("replicas"), found
    ? [comparison(partition), walk(partition.walk)]
    : html("p", { class: partition ? "bad" : "vacant" }, partition?.error ?? prompt));
});

let typing;
byId("key").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(refreshPartition, TYPING_MS);
});
byId("table").addEventListener("change", () => watch(byId("table").value, ...inputs().map((input) => input.value)));
