// Workloads that read many rows. Each value follows from its key, so every answer is checked.
package main

import (
	"fmt"
	"math"
	"math/rand"
	"sync"

	"github.com/gocql/gocql"
)

const (
	eventPartitions = 10
	eventRows       = 1_000 // In a partition.
	hourRows        = 100
	indexedRows     = 10_000
	equalRows       = 10 // With the same indexed value.
	vectorRows      = 2_000
	dimensions      = 64
)

func note(k, c int) string {
	return fmt.Sprintf("event %d of source %d", c, k)
}

var events = dataset{
	table:  "events",
	schema: []string{"CREATE TABLE bench.events (k int, hour int, c int, v bigint, note text, PRIMARY KEY (k, hour, c))"},
	rows:   eventPartitions * eventRows,
	insert: func(session *gocql.Session, number int) {
		k, c := number/eventRows, number%eventRows
		insertion := "INSERT INTO events (k, hour, c, v, note) VALUES (?, ?, ?, ?, ?)"
		check(session.Query(insertion, k, c/hourRows, c, value(k, c), note(k, c)).Exec())
	},
}

var indexed = dataset{
	table: "indexed",
	schema: []string{
		"CREATE TABLE bench.indexed (k int PRIMARY KEY, team int, score bigint, v text)",
		"CREATE INDEX ON bench.indexed (team) USING 'sai'",
		"CREATE INDEX ON bench.indexed (score) USING 'sai'",
	},
	rows: indexedRows,
	insert: func(session *gocql.Session, k int) {
		insertion := "INSERT INTO indexed (k, team, score, v) VALUES (?, ?, ?, ?)"
		check(session.Query(insertion, k, k/equalRows, value(k, 0), text(k)).Exec())
	},
}

// vector gives a literal, since gocql cannot bind the type.
func vector(k int) string {
	random, literal := rand.New(rand.NewSource(int64(k))), ""
	for range dimensions {
		literal += fmt.Sprintf(",%.3f", random.NormFloat64())
	}
	return "[" + literal[1:] + "]"
}

// Cassandra fails a write to a vector index if too many run at once for its cores.
var oneVectorAtATime sync.Mutex

var vectors = dataset{
	table: "vectors",
	schema: []string{
		fmt.Sprintf("CREATE TABLE bench.vectors (k int PRIMARY KEY, v vector<float, %d>)", dimensions),
		"CREATE INDEX ON bench.vectors (v) USING 'sai'",
	},
	rows: vectorRows,
	insert: func(session *gocql.Session, k int) {
		oneVectorAtATime.Lock()
		defer oneVectorAtATime.Unlock()
		check(unprepared(session, k, "INSERT INTO vectors (k, v) VALUES (%d, %s)", k, vector(k)).Exec())
	},
}

// expectEvents checks that the answer is `count` rows of partition k, from row `first` on.
func expectEvents(answer *gocql.Iter, k, first, count int) {
	next := first
	for c, v, words := 0, int64(0), ""; answer.Scan(&c, &v, &words); next++ {
		expect("a row's clustering", c, next)
		expect("a row's value", v, value(k, c))
	}
	check(answer.Close())
	expect("the number of rows", next-first, count)
}

func readTen(session *gocql.Session, _ int) {
	k, hour := rand.Intn(eventPartitions), rand.Intn(eventRows/hourRows)
	first := hour*hourRows + rand.Intn(hourRows-10)
	selection := "SELECT c, v, note FROM events WHERE k = ? AND hour = ? AND c >= ? LIMIT 10"
	expectEvents(session.Query(selection, k, hour, first).Iter(), k, first, 10)
}

func readThousand(session *gocql.Session, _ int) {
	k := rand.Intn(eventPartitions)
	expectEvents(session.Query("SELECT c, v, note FROM events WHERE k = ?", k).Iter(), k, 0, eventRows)
}

func readJSON(session *gocql.Session, _ int) {
	k, hour := rand.Intn(eventPartitions), rand.Intn(eventRows/hourRows)
	answer := session.Query("SELECT JSON c, v, note FROM events WHERE k = ? AND hour = ?", k, hour).Iter()
	c := hour * hourRows
	for row := ""; answer.Scan(&row); c++ {
		expect("a row", row, fmt.Sprintf(`{"c": %d, "v": %d, "note": "%s"}`, c, value(k, c), note(k, c)))
	}
	check(answer.Close())
	expect("the number of rows", c-hour*hourRows, hourRows)
}

// expectMatches checks the rows, of so many partitions, whose value is in a hundredth of all values.
func expectMatches(session *gocql.Session, table string, partitions, rows int) {
	least := rand.Int63n(values - values/100)
	matches := func(v int64) bool { return least <= v && v < least+values/100 }
	selection := "SELECT k, c, v FROM " + table + " WHERE v >= ? AND v < ? ALLOW FILTERING"
	answer := session.Query(selection, least, least+values/100).Iter()
	got, wanted := map[[2]int]bool{}, 0
	for k, c, v := 0, 0, int64(0); answer.Scan(&k, &c, &v); got[[2]int{k, c}] = true {
		expect("whether a row matches", matches(v) && v == value(k, c) && !got[[2]int{k, c}], true)
	}
	check(answer.Close())
	for number := range partitions * rows {
		if matches(value(number/rows, number%rows)) {
			wanted++
		}
	}
	expect("the number of rows", len(got), wanted)
}

func filterEvents(session *gocql.Session, _ int) {
	expectMatches(session, "events", eventPartitions, eventRows)
}

func groupHours(session *gocql.Session, _ int) {
	k, hours := rand.Intn(eventPartitions), 0
	answer := session.Query("SELECT hour, sum(v) FROM events WHERE k = ? GROUP BY k, hour", k).Iter()
	for hour, sum := 0, int64(0); answer.Scan(&hour, &sum); hours++ {
		expect("a group's hour", hour, hours)
		for c := range hourRows {
			sum -= value(k, hour*hourRows+c)
		}
		expect("the error of a group's sum", sum, 0)
	}
	check(answer.Close())
	expect("the number of groups", hours, eventRows/hourRows)
}

func readEqual(session *gocql.Session, _ int) {
	team, count := rand.Intn(indexedRows/equalRows), 0
	answer := session.Query("SELECT k, v FROM indexed WHERE team = ?", team).Iter()
	for k, v := 0, ""; answer.Scan(&k, &v); count++ {
		expect("a row's team", k/equalRows, team)
		expect("a row's value", v, text(k))
	}
	check(answer.Close())
	expect("the number of rows", count, equalRows)
}

// readRange asks for 20 of the rows in a tenth of the scores.
func readRange(session *gocql.Session, _ int) {
	least, count := rand.Int63n(values-values/10), 0
	selection := "SELECT k, score FROM indexed WHERE score >= ? AND score < ? LIMIT 20"
	answer := session.Query(selection, least, least+values/10).Iter()
	for k, score := 0, int64(0); answer.Scan(&k, &score); count++ {
		expect("whether a row matches", least <= score && score < least+values/10 && score == value(k, 0), true)
	}
	check(answer.Close())
	expect("the number of rows", count, 20)
}

func readMasked(session *gocql.Session, _ int) {
	k, v := rand.Intn(keys), ""
	check(session.Query("SELECT mask_inner(v, 0, 4) FROM pairs WHERE k = ?", k).Scan(&v))
	expect("the end of a masked value", v[len(v)-5:], "*"+text(k)[len(v)-4:])
}

// readNearest searches for a stored vector. Cassandra allows no level above ONE, and its search is approximate, so
// only the number of rows and their order are checked.
func readNearest(session *gocql.Session, _ int) {
	k, count, last := rand.Intn(vectorRows), 0, float32(math.Inf(1))
	selection := "SELECT similarity_cosine(v, %[1]s) FROM vectors ORDER BY v ANN OF %[1]s LIMIT 10"
	answer := unprepared(session, k, selection, vector(k)).Consistency(gocql.One).Iter()
	for similarity := float32(0); answer.Scan(&similarity); count, last = count+1, similarity {
		expect("whether the nearer row came first", similarity <= last+1e-6, true)
	}
	check(answer.Close())
	expect("the number of rows", count, 10)
}
