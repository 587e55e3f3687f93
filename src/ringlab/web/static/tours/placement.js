// The tours about which nodes hold a key. `guide.js` says what a tour is made of.

import { counted, listed } from "../dom.js";
import { model } from "../model.js";
import { command } from "../nodes/commands.js";
import { owns } from "../nodes/list.js";
import { lookUp } from "../replicas/key.js";
import { run } from "../statement/console.js";
import { move } from "./faults.js";
import { allHold, replicas, stepsNamed, succeeded } from "./findings.js";

const USERS = ["ada", "bo", "chen", "dara", "eli", "femi", "gita", "hana"]; // The keys of sample.users.

const placed = { about: ["ring", "replicas"], expects: "the key's replicas", holds: () => replicas().length > 0 };

// The client times its own answer, so the diagram may show more acks before it than the coordinator waited for.
function acks() {
  const { steps } = model.statement;
  const late = steps.slice(steps.findIndex((step) => step.label === "done")).filter((step) => step.label === "ack");
  const senders = late.flatMap((step) => step.arrows.map((arrow) => arrow.source));
  if (senders.length) return `${listed(senders)} acknowledged only after the client had its answer.`;
  return stepsNamed("ack").length ? "Here the acks all beat the answer to the client. Delay a replica to see one come late." : "";
}

export const WHERE_DATA_LIVES = {
  title: "Where data lives",
  key: ["sample.users", "ada"],
  replicas: 1,
  steps: ({ a }) => [
    {
      ...placed,
      text: () => `The key 'ada' hashes to a token: the pin on the ring. Walking clockwise from it finds ${listed(replicas())}.`,
    },
    {
      button: "Write the row",
      act: () => run(move("Paris"), a, "QUORUM"),
      about: ["diagram", "replicas"],
      expects: "every replica hold 'Paris'",
      holds: () => succeeded() && allHold("'Paris'"),
      text: () => `${a} coordinates. Every replica gets the write, but QUORUM waits for ${Math.floor(replicas().length / 2) + 1} of ${replicas().length}. ${acks()}`,
    },
    {
      button: "Try another key",
      act: () => ({ key: ["sample.users", "femi"] }),
      ...placed,
      text: () => `'femi' has another token, and the walk from there finds ${listed(replicas())}. Type any key to see where it would go.`,
    },
  ],
};

async function replicasOfUsers() {
  const found = await Promise.all(USERS.map((user) => lookUp("sample.users", user)));
  return { error: found.find((each) => each.error)?.error, of: new Map(USERS.map((user, index) => [user, found[index].replicas])) };
}

export const ADDING_A_NODE = {
  title: "Adding a node",
  key: ["sample.users", "ada"],
  replicas: 1,
  steps: () => {
    const names = () => model.cluster.nodes.map((node) => node.name);
    const founders = names();
    const shares = new Map(model.cluster.nodes.map((node) => [node.name, node.owns]));
    const gained = (node) => node.owns > shares.get(node.name) + 1e-9;
    const newcomer = () => model.cluster.nodes.find((node) => !founders.includes(node.name));
    let before, moved; // Each user's replicas before the node joined, and the users of which it became one.
    const displaced = () => before.of.get(moved[0]).filter((node) => !replicas().includes(node));
    return [
      {
        about: ["ring"],
        expects: "the nodes that the tour began with",
        holds: () => String(names()) === String(founders),
        text: () => `The ring is shared among ${counted(founders.length, "node")}. The next step starts another, which stays until you decommission it.`,
      },
      {
        button: "Bootstrap a node",
        act: async () => {
          before = await replicasOfUsers();
          const result = before.error ? before : await command("add");
          if (newcomer()) model.chosen = new Set([newcomer().name]);
          return result;
        },
        about: ["ring"],
        expects: "a new node up, and no other gain keys",
        holds: () => newcomer()?.state === "up" && !model.cluster.nodes.some(gained),
        patience: 15,
        text: () => `${newcomer().name} took tokens of its own, and was streamed the ranges that it now keeps: ${owns(newcomer())} of the keys of sample. No other node gained any.`,
      },
      {
        button: "Find a key that moved",
        act: async () => {
          const { error, of } = await replicasOfUsers();
          moved = USERS.filter((user) => of.get(user)?.includes(newcomer()?.name));
          return { error, key: ["sample.users", moved[0] ?? "ada"] };
        },
        about: ["ring", "replicas"],
        expects: "a user that moved to the new node with its data",
        holds: () => moved.length > 0 && replicas().includes(newcomer()?.name) && displaced().length === 1
          && !model.partition.silent[newcomer().name] && model.partition.agree && model.partition.items.length > 0,
        text: () => `${moved.length} of the ${USERS.length} users moved a copy. For '${moved[0]}', ${newcomer().name} has the row in place of ${displaced()}, `
          + "which keeps its old copy on disk until a cleanup.",
      },
    ];
  },
};
