// The requests that are repeated, by name. bench/workloads.py gives their titles.
package main

import (
	"encoding/binary"
	"fmt"
	"log"
	"math/rand"
	"time"

	"github.com/gocql/gocql"
)

// Of a run's last writes, so many are read back. No later write of the run has replaced them.
const readBack = 200

// run makes this process's values differ from those of every earlier one.
var run = int(time.Now().UnixNano())

type operation func(session *gocql.Session, number int)

// dataset is a table, and the rows that it has before a workload begins.
type dataset struct {
	table  string
	schema []string
	rows   int
	insert operation
}

type workload struct {
	data    dataset
	request operation // It checks its own answer.
	written operation // For a write, it checks what the request of that number stored.
}

var workloads = map[string]workload{
	"read":          {pairs, readPair, nil},
	"read-literals": {pairs, readLiteral, nil},
	"read-masked":   {pairs, readMasked, nil},
	"read-map":      {filledMaps, readMap, nil},
	"read-10":       {events, readTen, nil},
	"read-1000":     {events, readThousand, nil},
	"read-json":     {events, readJSON, nil},
	"filter":        {events, filterEvents, nil},
	"group-prefix":  {events, groupHours, nil},
	"index-equal":   {indexed, readEqual, nil},
	"index-range":   {indexed, readRange, nil},
	"nearest":       {vectors, readNearest, nil},

	"write":          {dataset{table: "written"}, writePair("written"), pairWasWritten("written")},
	"write-literals": {literals, writeLiteral, pairWasWritten("literals")},
	"write-map":      {writtenMaps, writeMap, mapWasWritten},
	"write-indexed":  {searched, writePair("searched"), pairWasWritten("searched")},
	"write-viewed":   {viewed, writePair("viewed"), pairWasWritten("viewed")},
	"batch":          {batched, writeBatch, batchWasWritten},
	"counter":        {counted, increment, wasIncremented},
	"transaction":    {claimed, claim, wasClaimed},
}

func chosen() workload {
	found, known := workloads[*workloadName]
	if !known {
		log.Fatalf("there is no workload %q", *workloadName)
	}
	return found
}

// prepare makes the workload's table, unless an earlier job has.
func prepare() figures {
	data, each, tables := chosen().data, connectToEach(), 0
	selection := "SELECT count(*) FROM system_schema.tables WHERE keyspace_name = 'bench' AND table_name = ?"
	check(each[0].Query(selection, data.table).Scan(&tables))
	if tables > 0 {
		return figures{}
	}
	for _, statement := range data.schema {
		each.change(statement)
	}
	if data.rows > 0 {
		session := connect()
		forEach(data.rows, func(number int) { data.insert(session, number) })
	}
	return figures{}
}

func request() figures {
	session, work := connect(), chosen()
	result := forSeconds(func(number int) { work.request(session, number) })
	if count := int(result["count"]); work.written != nil {
		forEach(min(count, readBack), func(int) { work.written(session, count-1-rand.Intn(min(count, readBack))) })
	}
	return result
}

// unprepared sends text to a replica of the key k. gocql would prepare a statement that began with its verb.
func unprepared(session *gocql.Session, k int, format string, literals ...any) *gocql.Query {
	key := binary.BigEndian.AppendUint32(nil, uint32(k))
	return session.Query("/* literals */ " + fmt.Sprintf(format, literals...)).RoutingKey(key)
}
