// Loading the sample data, and leading the user through a tour.
//
// A tour has a `title`, the `key` that it watches, the number of `replicas` that it needs, and `steps`: a function
// of `a`, `b` and `c`, which are replicas of that key. The first step only describes. Each step has:
//   button, act   what the user presses, and what that does; a user could do the same by hand
//   about         the ids of the parts of the page that it speaks of
//   expects       a few words for what should now be so, and `holds`, which checks it
//   text          a function that gives the sentence
//   patience      optionally, for how many seconds `holds` may take to come true
// The sentence is checked again whenever anything changes, and is shown only while it is true.

import { byId, html, show } from "../dom.js";
import { changed, firstUp, model, onChange } from "../model.js";
import { command, perform } from "../nodes/commands.js";
import { keyName, refreshPartition, watch, watchedKey } from "../replicas/key.js";
import { forgetStatement } from "../statement/console.js";
import { CLOCK_LOSES_WRITE, DELETED_ROW_RETURNS, STALE_READ } from "./faults.js";
import { FOUND, replicas } from "./findings.js";
import { GROUP_BY } from "./grouping.js";
import { ADDING_A_NODE, WHERE_DATA_LIVES } from "./placement.js";

const TOURS = [WHERE_DATA_LIVES, STALE_READ, CLOCK_LOSES_WRITE, ADDING_A_NODE, DELETED_ROW_RETURNS, GROUP_BY];
const PATIENCE_S = 2;

const next = byId("tour-next");
// `at` is the step reached, and `key` and `statement` are what it speaks of. A `notice` replaces its sentence.
let tour = null; // { title, opener, steps, at, key, statement, deadline, notice }
let busy = false;

const loadSample = () => perform("sample", { node: firstUp() }, "Loading…");

// Returns the state of the current step, and the words for it.
function reading() {
  if (tour.notice) return [busy ? "waiting" : "untrue", tour.notice];
  const { about, expects, holds, text } = tour.steps[tour.at];
  const speaksOf = (...ids) => ids.some((id) => about.includes(id));
  if (speaksOf("replicas", "ring") && watchedKey() !== keyName(...tour.key)) {
    return ["aside", `This step is about the key ${tour.key.slice(1).join(", ")} of ${tour.key[0]}, and the page now shows another.`];
  }
  if (speaksOf("rows", "diagram") && model.statement !== tour.statement) {
    return ["aside", "This step is about its own statement, and the page now shows another."];
  }
  if (holds()) return ["true", text()];
  if (Date.now() < tour.deadline) return ["waiting", `Waiting to see ${expects}…`];
  const findings = new Set(about.map((id) => FOUND[id]()));
  return ["untrue", `The tour expected to see ${expects}, and found otherwise. ${[...findings].join(" ")}`];
}

onChange(() => {
  byId("tour").hidden = !tour;
  const step = tour?.steps[tour.at];
  for (const id of Object.keys(FOUND)) byId(id).classList.toggle("discussed", !tour?.notice && Boolean(step?.about.includes(id)));
  if (!tour) return;
  const { title, steps, at } = tour;
  const [state, words] = reading();
  if (state === "true") tour.deadline = 0; // From now on, a change is reported at once.
  byId("tour").dataset.state = state;
  show(byId("tour-place"), step ? `${title}, ${at + 1} of ${steps.length}.` : `${title}.`);
  show(byId("tour-text"), words);
  show(next, steps[at + 1]?.button);
  next.ariaDisabled = state === "waiting";
  if (at + 1 >= steps.length && document.activeElement === next) byId("tour-end").focus();
  next.hidden = at + 1 >= steps.length;
});

// Runs `work` unless other work is under way. Disabling the button instead would take the focus from it.
async function alone(work) {
  if (busy || !model.cluster) return;
  busy = true;
  await work().finally(() => (busy = false));
  changed();
}

function arrive(own, at) {
  const deadline = Date.now() + 1000 * (own.steps[at].patience ?? PATIENCE_S);
  Object.assign(own, { at, deadline, notice: "", statement: model.statement });
}

// Returns the key's replicas, with those of the datacenter that has the most first. A write to another
// datacenter goes through one relay, and a tour that cut off the relay would cut off that whole datacenter.
function cast() {
  const datacenterOf = (name) => model.cluster.nodes.find((node) => node.name === name).datacenter;
  const [a, b, c] = [...Map.groupBy(replicas(), datacenterOf).values()].sort((x, y) => y.length - x.length).flat();
  return { a, b, c };
}

async function begin({ title, key, replicas: needed, steps }, opener) {
  const own = (tour = { title, opener, key, steps: [], at: 0, notice: "Healing every fault, and loading the sample data…" });
  model.touring = true;
  model.chosen.clear();
  forgetStatement();
  changed();
  const error = (await command("heal")).error ?? (await loadSample()).error;
  if (error) return (own.notice = `It cannot start: ${error}`);
  await watch(...key);
  if (watchedKey() !== keyName(...key)) return (own.notice = "It cannot start, since the key was changed meanwhile.");
  if (replicas().length < needed) return (own.notice = `It needs ${needed} replicas of ${key[0]}, and found ${replicas().length}.`);
  own.steps = steps(cast());
  arrive(own, 0);
  changed();
  next.focus();
}

// An act may resolve to { key }, which the tour watches from then on, or to { error } or { refusal }.
async function advance() {
  const own = tour;
  if (!own.notice && reading()[0] === "waiting") return;
  const step = own.steps[own.at + 1];
  own.notice = `${step.button}…`;
  changed();
  const { key, error, refusal } = await step.act();
  if (error ?? refusal) return (own.notice = `That did not work: ${error ?? refusal}`);
  own.key = key ?? own.key;
  await (watchedKey() === keyName(...own.key) ? refreshPartition() : watch(...own.key));
  arrive(own, own.at + 1);
}

byId("tours").append(html("span", {}, "Tours"), ...TOURS.map((each) => {
  const button = html("button", {}, each.title);
  button.addEventListener("click", () => alone(() => begin(each, button)));
  return button;
}));
next.addEventListener("click", ({ detail }) => detail > 1 || alone(advance));
byId("tour-end").addEventListener("click", () => {
  tour.opener.focus();
  tour = null;
  model.touring = false;
  model.chosen.clear();
  changed();
});
byId("sample").addEventListener("click", () => alone(async () => {
  if ((await loadSample()).error) return;
  byId("cql").value = "SELECT * FROM sample.users WHERE name = 'ada'";
  await watch("sample.users", "ada");
  byId("cql").focus();
}));
