// The tours. Each step has a button, does what a user could do by hand, and then says what to look at.
// `a` and `b` are two replicas of the row, and `c` is a third.

import { run } from "./console.js";
import { command } from "./nodes.js";
import { watch } from "./partition.js";

const READ = "SELECT city FROM sample.users WHERE name = 'ada'";
const move = (city) => `UPDATE sample.users SET city = '${city}' WHERE name = 'ada'`;

export const TOURS = [
  {
    title: "Where data lives",
    replicas: 1,
    opening: "The key 'ada' hashes to a token: the pin on the ring. Walking clockwise from it finds the numbered replicas.",
    steps: ({ a }) => [
      {
        button: "Write the row",
        act: () => run(move("Paris"), a, "QUORUM"),
        text: `${a} coordinates. It sends the write to every replica, and answers once a majority has it.`,
      },
      {
        button: "Try another key",
        act: () => watch("sample.users", "femi"),
        text: "Another key lands elsewhere, so its walk starts elsewhere. Type any key to see where it would go.",
      },
      {
        button: "Group every row",
        act: () => run("SELECT name, sum(total) AS spent FROM sample.orders GROUP BY name", a, "ONE"),
        text: "With no key, the coordinator scatters the ring's ranges. A replica folds each one, and only groups are gathered.",
      },
    ],
  },
  {
    title: "A stale read",
    replicas: 3,
    opening: "Every replica says that ada lives in London. One of them is about to miss her move.",
    steps: ({ a, c }) => [
      {
        button: `Cut off ${c}`,
        act: () => command("partition", [c]),
        text: `${c} still serves clients, but no message passes between it and the other nodes.`,
      },
      {
        button: "Write at QUORUM",
        act: () => run(move("Tokyo"), a, "QUORUM"),
        text: `A majority has the write, so it succeeds. The replicas now differ, and ${a} will keep a hint for ${c}.`,
      },
      {
        button: `Read at ONE from ${c}`,
        act: () => run(READ, c, "ONE"),
        text: `London: a stale read. At ONE, ${c} trusts its own copy. At QUORUM it would fail rather than mislead.`,
      },
      {
        button: "Heal",
        act: () => command("heal"),
        text: `Watch the replicas: within seconds ${a} delivers its hint, and all say Tokyo.`,
      },
    ],
  },
  {
    title: "A clock loses a write",
    replicas: 2,
    opening: "Every replica says London. Here the coordinator stamps each write by its own clock, and the greatest stamp wins.",
    steps: ({ a, b }) => [
      {
        button: `Set ${b}'s clock back`,
        act: () => command("skew", [b], "-1h"),
        text: `${b} is now an hour behind. Nothing warns of it.`,
      },
      {
        button: `Write through ${b}`,
        act: () => run(move("Rome"), b, "ALL"),
        text: "Every replica acknowledged Rome, and every replica still holds London, whose stamp is greater.",
      },
      {
        button: "Read at ALL",
        act: () => run(READ, a, "ALL"),
        text: "London. The later write is lost for good, and no consistency level or repair would save it.",
      },
      {
        button: "Set the clock right",
        act: async () => (await command("heal")) && run(move("Rome"), b, "ALL"),
        text: "With a true clock, the same write wins.",
      },
    ],
  },
];
