// The usual set-up of the Node.js driver. Only the port comes from outside.
import cassandra from 'cassandra-driver';

const client = new cassandra.Client({
  contactPoints: [`127.0.0.1:${process.argv[2]}`],
  localDataCenter: 'datacenter1',
});
await client.execute(
  "CREATE KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 1}");
await client.execute('CREATE TABLE shop.fruit (name text PRIMARY KEY, tags set<text>, look vector<float, 2>)');
const fruit = new cassandra.mapping.Mapper(client, { models: { Fruit: { keyspace: 'shop', tables: ['fruit'] } } })
  .forModel('Fruit');
await fruit.insert({ name: 'plum', tags: ['sweet'] });
console.log(JSON.stringify(await fruit.get({ name: 'plum' })));
await client.shutdown();
