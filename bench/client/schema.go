// Jobs that change the schema.
package main

import (
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/gocql/gocql"
)

const (
	pairColumns = " (k int PRIMARY KEY, v text)"
	rowColumns  = " (k int, c int, v bigint, PRIMARY KEY (k, c))"
)

// nodes has a session for each node alone. The first coordinates.
type nodes []*gocql.Session

func connectToEach() (each nodes) {
	for _, address := range strings.Split(*hosts, ",") {
		cluster := configure(address)
		cluster.HostFilter = gocql.WhiteListHostFilter(address)
		cluster.DisableInitialHostLookup = true
		// On hearing of a new node gocql replaces its hosts, and for a moment has none.
		cluster.Events.DisableNodeStatusEvents = true
		cluster.Events.DisableTopologyEvents = true
		cluster.Events.DisableSchemaEvents = true
		session, err := cluster.CreateSession()
		check(err)
		each = append(each, session)
	}
	return each
}

// change returns once every node has the new schema. It asks each for its own version: Cassandra's
// system.peers, which drivers read, learns of it by gossip up to a second later.
func (each nodes) change(statement string) {
	check(each[0].Query(statement).Exec())
	await("agreement on the schema", time.Millisecond, func() bool {
		versions := map[gocql.UUID]bool{}
		for _, node := range each {
			var version gocql.UUID
			check(node.Query("SELECT schema_version FROM system.local WHERE key = 'local'").Scan(&version))
			versions[version] = true
		}
		return len(versions) == 1
	})
}

func (each nodes) createKeyspace(name string) {
	replication := fmt.Sprintf("{'class': 'NetworkTopologyStrategy', 'datacenter1': %d}", min(len(each), 3))
	each.change("CREATE KEYSPACE " + name + " WITH replication = " + replication)
}

func await(what string, pause time.Duration, done func() bool) {
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(pause) {
		if time.Now().After(deadline) {
			log.Fatal("gave up waiting for ", what)
		}
	}
}

// first makes a new cluster's first write, and tells the time of its acknowledgement.
func first() figures {
	each := connectToEach()
	for _, node := range each {
		await("the nodes to meet", 20*time.Millisecond, func() bool {
			peers := node.Query("SELECT tokens FROM system.peers").Iter()
			met := 0
			for tokens := []string(nil); peers.Scan(&tokens); {
				met += min(len(tokens), 1)
			}
			check(peers.Close())
			return met == len(each)-1
		})
	}
	each.createKeyspace("bench")
	each.change("CREATE TABLE bench.written" + pairColumns)
	await("a quorum", 20*time.Millisecond, func() bool {
		err := each[0].Query("INSERT INTO bench.written (k, v) VALUES (?, ?)", 0, text(0)).Exec()
		if unavailable := new(gocql.RequestErrUnavailable); errors.As(err, &unavailable) {
			return false
		}
		check(err)
		return true
	})
	written := time.Now()
	expectPair(connect(), "SELECT v FROM written WHERE k = ?", 0, text(0))
	return figures{"written_at": float64(written.UnixMicro()) / 1e6}
}

// cycle is what a test does that wants a keyspace of its own.
func cycle() figures {
	each := connectToEach()
	run := time.Now().UnixMilli()
	return forSeconds(func(number int) {
		keyspace := fmt.Sprintf("test_%d_%d", run, number)
		each.createKeyspace(keyspace)
		each.change("CREATE TABLE " + keyspace + ".t" + pairColumns)
		check(each[0].Query("INSERT INTO "+keyspace+".t (k, v) VALUES (?, ?)", 0, text(number)).Exec())
		expectPair(each[0], "SELECT v FROM "+keyspace+".t WHERE k = ?", 0, text(number))
		each.change("DROP KEYSPACE " + keyspace)
	})
}

// create makes a table of rows.
func create() figures {
	connectToEach().change("CREATE TABLE bench." + *table + rowColumns)
	return figures{}
}
