// Workloads that write in other ways than a plain prepared INSERT, and those that read what they write.
package main

import (
	"fmt"
	"maps"
	"math/rand"
	"sync/atomic"

	"github.com/gocql/gocql"
)

const (
	mapKeys    = 1_000
	mapEntries = 100
	batchSize  = 10
	counters   = 1_000
)

var pairs = dataset{
	table:  "pairs",
	schema: []string{"CREATE TABLE bench.pairs" + pairColumns},
	rows:   keys,
	insert: func(session *gocql.Session, k int) {
		check(session.Query("INSERT INTO pairs (k, v) VALUES (?, ?)", k, text(k)).Exec())
	},
}

var filledMaps = dataset{
	table:  "filled_maps",
	schema: []string{"CREATE TABLE bench.filled_maps (k int PRIMARY KEY, m map<text, int>)"},
	rows:   mapKeys,
	insert: func(session *gocql.Session, k int) {
		check(session.Query("INSERT INTO filled_maps (k, m) VALUES (?, ?)", k, entries(k)).Exec())
	},
}

func empty(table, definition string, more ...string) dataset {
	return dataset{table: table, schema: append([]string{"CREATE TABLE bench." + table + definition}, more...)}
}

var (
	literals    = empty("literals", pairColumns)
	batched     = empty("batched", pairColumns)
	writtenMaps = empty("written_maps", " (k int PRIMARY KEY, m map<text, int>)")
	counted     = empty("counted", " (run bigint, k int, n counter, PRIMARY KEY ((run, k)))")
	claimed     = empty("claimed", " (run bigint, k int, v text, PRIMARY KEY ((run, k)))")
	viewed      = empty("viewed", pairColumns, "CREATE MATERIALIZED VIEW bench.by_value AS SELECT * FROM bench.viewed"+
		" WHERE v IS NOT NULL AND k IS NOT NULL PRIMARY KEY (v, k)")
	searched = empty("searched", pairColumns, "CREATE INDEX ON bench.searched (v) USING 'sai'")
)

var entryNames = func() (names [mapEntries]string) {
	for entry := range names {
		names[entry] = fmt.Sprintf("entry %d", entry)
	}
	return names
}()

func entries(number int) map[string]int {
	made := make(map[string]int, mapEntries)
	for entry, name := range entryNames {
		made[name] = (number + entry) % 1_000_000
	}
	return made
}

func expectMap(session *gocql.Session, table string, k, number int) {
	var got map[string]int
	check(session.Query("SELECT m FROM "+table+" WHERE k = ?", k).Scan(&got))
	expect("whether a map is right", maps.Equal(got, entries(number)), true)
}

func readMap(session *gocql.Session, _ int) {
	k := rand.Intn(mapKeys)
	expectMap(session, "filled_maps", k, k)
}

func writeMap(session *gocql.Session, number int) {
	insertion := "INSERT INTO written_maps (k, m) VALUES (?, ?)"
	check(session.Query(insertion, number%mapKeys, entries(run+number)).Exec())
}

func mapWasWritten(session *gocql.Session, number int) {
	expectMap(session, "written_maps", number%mapKeys, run+number)
}

func readLiteral(session *gocql.Session, _ int) {
	// The limit changes no answer. It keeps a cache of whole statements from serving the 10,000 keys.
	k, v := rand.Intn(keys), ""
	check(unprepared(session, k, "SELECT v FROM pairs WHERE k = %d LIMIT %d", k, 1+rand.Intn(1_000)).Scan(&v))
	expect("a key's value", v, text(k))
}

func writeLiteral(session *gocql.Session, number int) {
	k := number % keys
	check(unprepared(session, k, "INSERT INTO literals (k, v) VALUES (%d, '%s')", k, text(run+number)).Exec())
}

func writePair(table string) operation {
	return func(session *gocql.Session, number int) {
		check(session.Query("INSERT INTO "+table+" (k, v) VALUES (?, ?)", number%keys, text(run+number)).Exec())
	}
}

func pairWasWritten(table string) operation {
	return func(session *gocql.Session, number int) {
		expectPair(session, "SELECT v FROM "+table+" WHERE k = ?", number%keys, text(run+number))
	}
}

func writeBatch(session *gocql.Session, number int) {
	batch := session.NewBatch(gocql.LoggedBatch)
	for part := number * batchSize; part < (number+1)*batchSize; part++ {
		batch.Query("INSERT INTO batched (k, v) VALUES (?, ?)", part%keys, text(run+part))
	}
	check(session.ExecuteBatch(batch))
}

func batchWasWritten(session *gocql.Session, number int) {
	pairWasWritten("batched")(session, number*batchSize+rand.Intn(batchSize))
}

var increments [counters]atomic.Int64

func increment(session *gocql.Session, number int) {
	check(session.Query("UPDATE counted SET n = n + 1 WHERE run = ? AND k = ?", run, number%counters).Exec())
	increments[number%counters].Add(1)
}

func wasIncremented(session *gocql.Session, number int) {
	var n int64
	check(session.Query("SELECT n FROM counted WHERE run = ? AND k = ?", run, number%counters).Scan(&n))
	expect("a counter", n, increments[number%counters].Load())
}

// claim meets no contention, since each key is new.
func claim(session *gocql.Session, number int) {
	insertion := "INSERT INTO claimed (run, k, v) VALUES (?, ?, ?) IF NOT EXISTS"
	applied, err := session.Query(insertion, run, number, text(number)).MapScanCAS(map[string]any{})
	check(err)
	expect("whether a transaction applied", applied, true)
}

func wasClaimed(session *gocql.Session, number int) {
	var v string
	check(session.Query("SELECT v FROM claimed WHERE run = ? AND k = ?", run, number).Scan(&v))
	expect("a claimed value", v, text(number))
}
