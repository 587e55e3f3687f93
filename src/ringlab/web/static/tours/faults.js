// The tours in which a fault makes the cluster give a wrong answer. `guide.js` says what a tour is made of.

import { command, perform } from "../nodes/commands.js";
import { run } from "../statement/console.js";
import { allBut, allHold, gave, hold, stepsNamed, succeeded, suffers } from "./findings.js";

const READ = "SELECT city FROM sample.users WHERE name = 'ada'";
export const move = (city) => `UPDATE sample.users SET city = '${city}' WHERE name = 'ada'`;

const everyReplicaHolds = (value) => ({ about: ["replicas"], expects: `every replica hold ${value}`, holds: () => allHold(value) });

const cutOff = (node) => ({
  button: `Cut off ${node}`,
  act: () => command("partition", [node]),
  about: ["faults"],
  expects: `${node} cut off`,
  holds: () => suffers(node, "partition"),
  text: () => `${node} still serves clients, but no message passes between it and the other nodes.`,
});

export const STALE_READ = {
  title: "A stale read",
  key: ["sample.users", "ada"],
  replicas: 3,
  steps: ({ a, c }) => [
    {
      ...everyReplicaHolds("'London'"),
      text: () => "Every replica says that ada lives in London. One of them is about to miss her move.",
    },
    cutOff(c),
    {
      button: "Write at QUORUM",
      act: () => run(move("Tokyo"), a, "QUORUM"),
      about: ["replicas", "diagram"],
      expects: `only ${c} miss the write, and a hint kept for it`,
      holds: () => succeeded() && hold(allBut(c), "'Tokyo'") && hold([c], "'London'") && stepsNamed("keeps a hint").length > 0,
      patience: 15,
      text: () => `A majority has the write, so it succeeded. The replicas now differ, and ${a} keeps a hint for ${c}.`,
    },
    {
      button: `Read at ONE from ${c}`,
      act: () => run(READ, c, "ONE"),
      about: ["rows", "replicas"],
      expects: "a stale London",
      holds: () => gave("London") && hold(allBut(c), "'Tokyo'"),
      text: () => `London: a stale read. At ONE, ${c} trusts its own copy. QUORUM would have needed one of those that hold Tokyo.`,
    },
    {
      button: "Heal",
      act: () => command("heal"),
      ...everyReplicaHolds("'Tokyo'"),
      patience: 60,
      text: () => `The write has reached ${c} at last, and every replica says Tokyo.`,
    },
  ],
};

export const CLOCK_LOSES_WRITE = {
  title: "A clock loses a write",
  key: ["sample.users", "ada"],
  replicas: 2,
  steps: ({ a, b }) => [
    {
      ...everyReplicaHolds("'London'"),
      text: () => "Every replica says London. Here the coordinator stamps each write by its own clock, and the greatest stamp wins.",
    },
    {
      button: `Set ${b}'s clock back`,
      act: () => command("skew", [b], "-1h"),
      about: ["faults"],
      expects: `${b}'s clock set back`,
      holds: () => suffers(b, "clock"),
      text: () => `${b} is now an hour behind. This page marks it, since it set the fault, but a client sees nothing wrong.`,
    },
    {
      button: `Write through ${b}`,
      act: () => run(move("Rome"), b, "ALL"),
      about: ["replicas", "diagram"],
      expects: "the write succeed, and every replica keep 'London'",
      holds: () => succeeded() && allHold("'London'"),
      text: () => "Every replica acknowledged Rome, and every replica still holds London, whose stamp is greater.",
    },
    {
      button: "Read at ALL",
      act: () => run(READ, a, "ALL"),
      about: ["rows"],
      expects: "London",
      holds: () => gave("London"),
      text: () => "London. The later write is lost for good, and no consistency level or repair would save it.",
    },
    {
      button: "Set the clock right",
      act: () => inTurn(() => command("heal"), () => run(move("Rome"), b, "ALL")),
      ...everyReplicaHolds("'Rome'"),
      text: () => "With a true clock, the same write wins: every replica holds Rome.",
    },
  ],
};

export const DELETED_ROW_RETURNS = {
  title: "A deleted row returns",
  key: ["sample.carts", "ada"],
  replicas: 3,
  steps: ({ a, c }) => [
    {
      ...everyReplicaHolds("'kettle'"),
      text: () => "Every replica has a kettle in ada's cart. The sample gives this table a gc_grace_seconds of 0 in place of ten days, so the tour need not wait.",
    },
    cutOff(c),
    {
      button: "Delete at QUORUM",
      act: () => run("DELETE FROM sample.carts WHERE name = 'ada'", a, "QUORUM"),
      about: ["replicas"],
      expects: `a tombstone on every replica but ${c}`,
      holds: () => hold(allBut(c), "a tombstone") && hold([c], "'kettle'"),
      text: () => `A delete writes a tombstone, which hides older values. ${c} missed it and still has the kettle, but the tombstone would win any comparison.`,
    },
    {
      button: "Flush and compact",
      act: () => inTurn(outlastGrace, () => command("flush", [], "sample.carts"), () => command("compact", [], "sample.carts")),
      about: ["replicas"],
      expects: "the tombstones purged",
      holds: () => hold(allBut(c), "nothing") && hold([c], "'kettle'"),
      text: () => `gc_grace has passed, so compaction purged the tombstones, and any hint has expired. ${c}'s kettle now looks like a write that the others missed.`,
    },
    {
      button: "Heal, and read at ALL",
      act: () => inTurn(
        () => command("heal"),
        () => perform("gossip", {}, "Waiting for gossip…"),
        () => run("SELECT item FROM sample.carts WHERE name = 'ada'", a, "ALL"),
      ),
      about: ["rows", "replicas"],
      expects: "the kettle back on every replica",
      holds: () => gave("kettle") && allHold("'kettle'"),
      text: () => "The deleted kettle is back, and read repair has copied it to every replica. A repair within gc_grace_seconds would have spread the tombstone instead.",
    },
  ],
};

// A tombstone's age is counted in whole seconds, so even with no grace it lasts until the next second.
const outlastGrace = () => new Promise((resolve) => setTimeout(resolve, 1100, {}));

// Does each act in turn, and stops at the first that fails.
async function inTurn(...acts) {
  let result;
  for (const act of acts) if ((result = await act()).error) break;
  return result;
}
