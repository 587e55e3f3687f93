"""Stands in for ccm, the Cassandra Cluster Manager: for its command line, and for its library `ccmlib`.

ccm describes nodes first, and starts them later. So a cluster here is a description, kept in ccm's terms, and
a node gets a machine in a `ringlab.Cluster` only when it first starts. From the top down:

commands/    The command line.
ccmlib/      The classes below, under the names that ccm gives them.
cluster      `CcmCluster`.
node         `CcmNode`.
machines     Turns described nodes into those of a `ringlab.Cluster`.
environment  `ringlab exec --ccm`, which lends ccm's names to one command.
logs         Searches and watches a node's system.log.
options      What cassandra.yaml's keys and the JVM's arguments mean to a node.
version      Which versions of Cassandra may be asked for.
folders      Where clusters are kept, and what is stored there.
errors       ccm's exceptions.
"""
