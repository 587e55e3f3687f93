// The table and the key that the page watches. They outlast a reload.

import { call } from "../api.js";
import { byId, html, offer, show } from "../dom.js";
import { changed, latest, model, onChange, refresh } from "../model.js";

const TYPING_MS = 150;

let remembered = JSON.parse(sessionStorage.getItem("watched")); // It waits here until the tables are known.

const inputs = () => [...byId("key").querySelectorAll("input")];
const typed = () => [byId("table").value, ...inputs().map((input) => input.value)];

// Names a table and a key, as `model.partition.asked` does.
export const keyName = (...tableAndKey) => JSON.stringify(tableAndKey);
export const watchedKey = () => keyName(...typed());

// Resolves to what the replicas hold of a key, or to { error }.
export const lookUp = (table, ...key) => call("partition", { table, key }).catch((error) => ({ error: error.message }));

export const refreshPartition = latest(
  async () => {
    const [table, ...key] = typed();
    return key.some(Boolean) ? { asked: keyName(table, ...key), ...(await lookUp(table, ...key)) } : null;
  },
  (partition) => (model.partition = partition?.asked === watchedKey() ? partition : null),
);

// Drops the answer about the key before, so that it is never shown under this one.
function keyChanged() {
  remembered = null;
  sessionStorage.setItem("watched", watchedKey());
  if (model.partition?.asked !== watchedKey()) model.partition = null;
  changed();
}

export async function watch(table, ...key) {
  byId("table").value = table;
  changed();
  inputs().forEach((input, index) => (input.value = key[index] ?? ""));
  keyChanged();
  await Promise.all([refresh(), refreshPartition()]);
}

export async function restoreKey() {
  if (model.cluster?.tables?.some((table) => table.name === remembered?.[0])) await watch(...remembered);
}

onChange(() => {
  const tables = model.cluster?.tables;
  // If no node answers, the tables are unknown, so the list keeps the ones that it has.
  if (tables) {
    offer(byId("table"), tables.map((table) => table.name));
    const columns = tables.find((table) => table.name === byId("table").value)?.key ?? [];
    show(byId("key"), columns.map((column, index) =>
      html("label", {}, !index && "Key ",
        html("input", { placeholder: column, "aria-label": `Key: ${column}`, spellcheck: false, autocomplete: "off" }))));
  }
  byId("lookup").hidden = !byId("table").value;
});

let typing;
byId("key").addEventListener("input", () => {
  keyChanged();
  clearTimeout(typing);
  typing = setTimeout(refreshPartition, TYPING_MS);
});
byId("table").addEventListener("change", () => watch(...typed()));
