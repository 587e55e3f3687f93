// The commands that act on the chosen nodes, and the faults that are in force.

import { call } from "../api.js";
import { byId, html, show } from "../dom.js";
import { choose, model, onChange, refresh } from "../model.js";

const WORKING = { add: "Adding a node…", repair: "Repairing…", heal: "Healing…", start: "Starting…" };
const NEED_NO_CHOICE = ["add", "repair", "flush", "compact", "heal"];

let lastCall = null; // Only the call that was made last may write under the buttons.

function say(text, kind = "") {
  byId("said").className = kind;
  show(byId("said"), text);
}

// Makes a call, and shows its progress and its result. Resolves to { said } or { error }.
export async function perform(name, body, working) {
  const thisCall = (lastCall = {});
  say(working, "working");
  const result = await call(name, body).catch((failure) => ({ error: failure.message }));
  await refresh();
  if (result.error || lastCall === thisCall) say(result.said ?? result.error, result.error ? "bad" : "");
  return result;
}

export const command = (name, targets = [], by = "") =>
  perform("command", { name, targets, by }, WORKING[name] ?? "Working…");

// Calls `act` for a click on a button inside `parent`. A double click, or a click on a busy button, counts once.
function onPress(parent, act) {
  const busy = new Set();
  parent.addEventListener("click", async ({ target, detail }) => {
    const name = target.dataset.command ?? target.dataset.fault;
    if (!name || detail > 1 || busy.has(name)) return;
    busy.add(name);
    await act(name).finally(() => busy.delete(name));
  });
}

onPress(byId("controls"), async (name) => {
  if (!model.chosen.size && !NEED_NO_CHOICE.includes(name)) return say("Choose a node first.", "bad");
  const targets = name === "heal" ? [] : [...model.chosen];
  const { error } = await command(name, targets, byId(name)?.value);
  // The nodes are deselected, so that the next command does not strike them again by surprise.
  if (!error) choose(targets.filter((target) => model.chosen.has(target)));
});

onPress(byId("faults"), (id) => {
  document.querySelector("[data-command=heal]").focus(); // The focused button is about to be removed.
  return command("heal", [id]);
});

onChange(() => {
  if (!model.cluster) return;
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
});
