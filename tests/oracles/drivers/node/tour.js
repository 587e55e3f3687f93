// The tour of ../README.md. The driver demands the local datacenter; all else is its default.
import { once } from "node:events";
import cassandra from "cassandra-driver";

const KEYS = 100;
const SELECT = "SELECT tags FROM tour.items WHERE k = ?";
const INSERT = "INSERT INTO tour.visits (k, stage) VALUES (?, ?)";
const PREPARED = { prepare: true };

const [host, port, localDataCenter] = process.argv.slice(2);
const client = new cassandra.Client({ contactPoints: [host], protocolOptions: { port: +port }, localDataCenter });
const say = (...words) => console.log(words.join(" "));
const address = (endpoint) => endpoint.split(":")[0];

async function read(word) {
  for (let key = 0; key < KEYS; key++) {
    const result = await client.execute(SELECT, [key], PREPARED);
    say(word, key, result.first().tags.join(","), address(result.info.queriedHost));
  }
}

await client.connect();
say("protocol", client.controlConnection.protocolVersion);
client.hosts.forEach((node) => say("node", address(node.address)));

let [sum, pages, pageState] = [0, 0, undefined];
do {
  const page = await client.execute("SELECT c FROM tour.wide WHERE k = 0", [], { pageState });
  page.rows.forEach((row) => (sum += row.c));
  pages++;
  pageState = page.pageState;
} while (pageState);
say("paged", sum, pages);

await read("read");
await client.batch([0, 1].map((key) => ({ query: INSERT, params: [key, "batch"] })), PREPARED);
const traced = await client.execute(SELECT, [0], { ...PREPARED, traceQuery: true });
say("traced", (await client.metadata.getTrace(traced.info.traceId)).events.length);

say("waiting");
await once(process.stdin, "data");
await read("reread");
for (let key = 0; key < KEYS; key++) {
  await client.execute(INSERT, [key, "after"], PREPARED);
}
await client.shutdown();
