// The list of nodes, from which the user chooses those that a command acts on.

import { byId, classes, counted, html, show } from "../dom.js";
import { SIGNS, choose, colours, model, onChange, racks } from "../model.js";

const MOST_ROWS = 8; // With more nodes than this, each is a chip, and only those chosen have a row.
const ARROWS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

const list = byId("nodes");
let tabStop = ""; // The list is one stop for the Tab key, however long it is.

function size(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;
}

export const owns = (node) => `${(node.owns * 100).toFixed(1)}%`;

// Says what a node's share is a share of.
const owned = ({ keyspace } = model.cluster) => (keyspace ? `the keys of ${keyspace.name}` : "the tokens, without copies");

function description(node) {
  const known = node.load === null ? [] : [size(node.load), counted(node.hints, "hint")];
  return [node.name, node.state, `owns ${owns(node)} of ${owned()}`, ...known].join(", ");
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
  byId("owns").hidden = many && !chosen.length;
  show(byId("owns"), `Owns: its share of ${owned()}`);
}

onChange(() => {
  if (!model.cluster) return;
  for (const name of model.chosen) {
    if (!model.cluster.nodes.some((node) => node.name === name)) model.chosen.delete(name);
  }
  drawNodes();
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
