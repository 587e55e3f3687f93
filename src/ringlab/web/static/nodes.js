// The list of nodes, the commands that act on those chosen, and the faults in force.

import { call } from "./api.js";
import { byId, classes, counted, html, show } from "./dom.js";
import { SIGNS, choose, colours, model, onChange, racks, refresh } from "./model.js";

const MOST_ROWS = 12; // With more nodes than this, each is a chip, and only those chosen have a row.
const WORKING = { add: "Adding a node…", repair: "Repairing…", heal: "Healing…", start: "Starting…" };
const NEED_NO_CHOICE = ["add", "repair", "heal"];
const ARROWS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

const list = byId("nodes");
let tabStop = ""; // The list is one stop for the Tab key, however long it is.

function say(text, kind = "") {
  byId("said").className = kind;
  show(byId("said"), text);
}

// Makes a call, and shows its progress and its result. Resolves to whether it succeeded.
export async function perform(name, body, working) {
  say(working, "working");
  const { said, error } = await call(name, body).catch((failure) => ({ error: failure.message }));
  await refresh();
  say(said ?? error, error ? "bad" : "");
  return !error;
}

export const command = (name, targets = [], by = "") =>
  perform("command", { name, targets, by }, WORKING[name] ?? "Working…");

function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;
}

const owns = (node) => `${(node.owns * 100).toFixed(node.owns < 0.1 ? 1 : 0)}%`;

function description(node) {
  const known = node.load === null ? [] : [size(node.load), counted(node.hints, "hint")];
  return [node.name, node.state, `owns ${owns(node)}`, ...known].join(", ");
}

function toggle(names, attributes, ...children) {
  const id = `${attributes.class.split(" ")[0]} ${names}`;
  const pressed = names.every((name) => model.chosen.has(name));
  const common = { "data-id": id, "data-nodes": names, "aria-pressed": pressed, tabindex: -1 };
  return html("button", { ...common, ...attributes }, ...children);
}

function row(node, colour) {
  return toggle(
    [node.name],
    { class: classes("node", colour, node.state), "aria-label": description(node) },
    html("b", {}, node.name),
    html("span", { class: "state" }, SIGNS[node.state], " ", node.state),
    html("span", {}, owns(node)),
    html("span", {}, node.load === null ? "–" : size(node.load)),
    html("span", {}, node.hints ? html("mark", {}, node.hints) : node.hints === null ? "–" : "0"),
  );
}

function chip(node, colour) {
  const label = description(node);
  const attributes = { class: classes("chip", colour, node.state), "aria-label": label, title: label };
  return toggle([node.name], attributes, SIGNS[node.state], node.name, node.hints && html("mark", {}, node.hints));
}

function drawNodes() {
  const { nodes } = model.cluster;
  const colour = colours();
  const many = nodes.length > MOST_ROWS;
  const chosen = nodes.filter((node) => model.chosen.has(node.name));
  const headings = () =>
    html("div", { class: "headings", "aria-hidden": true },
      ["", "state", "owns", "load", "hints"].map((heading) => html("span", {}, heading)));
  show(
    list,
    !many && headings(),
    racks().map(({ datacenter, rack, nodes }) =>
      html("div", { class: classes("rack", many && "chips") },
        toggle(nodes.map((node) => node.name), { class: "place" }, `${datacenter} / ${rack}`),
        nodes.map((node) => (many ? chip : row)(node, colour.get(node.name))))),
    many && chosen.length && [headings(), chosen.slice(0, 3).map((node) => row(node, colour.get(node.name)))],
  );
  const buttons = [...list.querySelectorAll("button")];
  (buttons.find((button) => button.dataset.id === tabStop) ?? buttons[1]).tabIndex = 0;
  const names = chosen.map((node) => node.name);
  show(byId("chosen"), names.length ? `${names.length > 4 ? names.length : names.join(", ")} chosen` : "choose some, then act");
}

function drawFaults() {
  const { faults, news } = model.cluster;
  const heal = ({ id, description }) =>
    html("button", { "data-fault": id, "aria-label": `Heal: ${description}` }, "Heal");
  show(
    byId("faults"),
    faults.length && html("h3", {}, "Faults"),
    html("ul", { class: "standing" }, faults.map((fault) => html("li", {}, html("span", {}, fault.description), heal(fault)))),
    news.length && html("h3", {}, "Lately"),
    html("ul", { class: "news" }, news.map((line) => html("li", {}, line))),
  );
}

onChange(() => {
  if (!model.cluster) return;
  for (const name of model.chosen) {
    if (!model.cluster.nodes.some((node) => node.name === name)) model.chosen.delete(name);
  }
  drawNodes();
  drawFaults();
});

list.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button) choose(button.dataset.nodes.split(","));
});

list.addEventListener("focusin", ({ target }) => {
  tabStop = target.dataset.id;
  drawNodes();
});

list.addEventListener("keydown", (event) => {
  if (!(event.key in ARROWS)) return;
  event.preventDefault();
  const buttons = [...list.querySelectorAll("button")];
  buttons.at((buttons.indexOf(event.target) + ARROWS[event.key]) % buttons.length).focus();
});

byId("controls").addEventListener("click", ({ target }) => {
  const name = target.dataset.command;
  if (!name) return;
  if (!model.chosen.size && !NEED_NO_CHOICE.includes(name)) return say("Choose a node first.", "bad");
  const targets = name === "heal" ? [] : [...model.chosen];
  command(name, targets, byId(name)?.value).then((done) => done && targets.length && release(targets));
});

// Deselects these nodes, so that the next command does not strike them again by surprise.
function release(names) {
  const still = names.filter((name) => model.chosen.has(name));
  choose(still);
}

byId("faults").addEventListener("click", ({ target }) => {
  if (!target.dataset.fault) return;
  document.querySelector("[data-command=heal]").focus(); // The focused button is about to be removed.
  command("heal", [target.dataset.fault]);
});
