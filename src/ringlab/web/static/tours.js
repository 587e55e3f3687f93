// Loading the sample data, and leading the user through a tour.

import { byId, html, show } from "./dom.js";
import { changed, firstUp, model } from "./model.js";
import { command, perform } from "./nodes.js";
import { watch } from "./partition.js";
import { TOURS } from "./scripts.js";

const next = byId("tour-next");
let tour = null; // { title, steps, done, opener }
let busy = false;

async function loadSample() {
  if (!(await perform("sample", { node: firstUp() }, "Loading…"))) return false;
  byId("cql").value = "SELECT * FROM sample.users WHERE name = 'ada'";
  await watch("sample.users", "ada");
  return true;
}

function tell(text) {
  const { title, steps, done } = tour;
  show(byId("tour-place"), steps.length ? `${title}, ${done + 1} of ${steps.length + 1}.` : `${title}.`);
  show(byId("tour-text"), text);
  show(next, steps[done]?.button);
  next.hidden = done >= steps.length;
  (next.hidden ? byId("tour-end") : next).focus();
}

function setTour(value) {
  tour = value;
  model.touring = tour !== null;
  byId("tour").hidden = !tour;
  changed();
}

// Runs `work` unless other work is under way. Disabling the button instead would take the focus from it.
async function alone(work) {
  if (busy || !model.cluster) return;
  next.ariaDisabled = busy = true;
  await work().finally(() => (next.ariaDisabled = busy = false));
}

async function begin({ title, replicas, opening, steps }, opener) {
  setTour({ title, steps: [], done: 0, opener });
  tell("Healing every fault, and loading the sample data…");
  const ready = (await command("heal")) && (await loadSample());
  if (!tour) return;
  if (!ready) return tell(`It cannot start: ${byId("said").textContent}`);
  const found = model.partition?.replicas ?? [];
  if (found.length < replicas) return tell(`It needs ${replicas} replicas of sample.users, and there are ${found.length}.`);
  tour.steps = steps({ a: found[0], b: found[1], c: found[2] });
  tell(opening);
}

async function advance() {
  const step = tour.steps[tour.done];
  const failed = (await step.act()) === false;
  if (!tour) return;
  if (failed) return tell("That did not work; the reason is below. Try again, or end the tour.");
  tour.done += 1;
  tell(step.text);
}

byId("tours").append(html("span", {}, "Tours"), ...TOURS.map((each) => {
  const button = html("button", {}, each.title);
  button.addEventListener("click", () => alone(() => begin(each, button)));
  return button;
}));
next.addEventListener("click", () => alone(advance));
byId("tour-end").addEventListener("click", () => {
  tour.opener.focus();
  setTour(null);
});
byId("sample").addEventListener("click", () => alone(async () => (await loadSample()) && byId("cql").focus()));
