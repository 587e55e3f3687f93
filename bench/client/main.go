// The benchmarks' client, the same for ringlab and Cassandra: `client FLAGS JOB` does one job and prints its
// figures as JSON. Nothing is retried once a cluster serves, and an error or a wrong answer ends it with 1.
package main

import (
	"encoding/json"
	"flag"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"
)

var (
	hosts        = flag.String("hosts", "", "the nodes' addresses, with commas between")
	port         = flag.Int("port", 9042, "their port for clients")
	level        = flag.String("level", "QUORUM", "the consistency level")
	inFlight     = flag.Int("in-flight", 1, "requests at once")
	seconds      = flag.Float64("seconds", 1, "how long a repeated operation goes on")
	workloadName = flag.String("workload", "", "the request to repeat")
	table        = flag.String("table", "", "the table of rows")
	partitions   = flag.Int("partitions", 1, "its partitions")
	rows         = flag.Int("rows", 1, "the rows in each")
	from         = flag.Int("from", 0, "the first partition to load")
	width        = flag.Int("width", 1, "the rows in a slice")
)

type figures map[string]float64

var jobs = map[string]func() figures{
	"first": first, "cycle": cycle, "create": create,
	"prepare": prepare, "request": request,
	"load": load, "group": group, "total": total, "filter": filter, "slice": slice, "page": page,
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	job, known := jobs[flag.Arg(0)]
	if !known {
		log.Fatalf("there is no job %q", flag.Arg(0))
	}
	check(json.NewEncoder(os.Stdout).Encode(job()))
}

func configure(addresses ...string) *gocql.ClusterConfig {
	cluster := gocql.NewCluster(addresses...)
	cluster.Port = *port
	cluster.ProtoVersion = 4
	cluster.NumConns = 1
	cluster.Consistency = gocql.ParseConsistency(*level)
	cluster.Timeout = 5 * time.Minute
	cluster.MaxWaitSchemaAgreement = 0 // gocql sleeps 200 ms between looks. See `change`.
	cluster.Logger = log.New(io.Discard, "", 0)
	if *inFlight == 1 {
		cluster.WriteCoalesceWaitTime = 0 // A lone request would wait for company.
	}
	return cluster
}

// connect routes by token, which needs the session's keyspace.
func connect() *gocql.Session {
	cluster := configure(strings.Split(*hosts, ",")...)
	cluster.Keyspace = "bench"
	cluster.PoolConfig.HostSelectionPolicy = gocql.TokenAwareHostPolicy(gocql.RoundRobinHostPolicy())
	session, err := cluster.CreateSession()
	check(err)
	return session
}

// repeat runs operations 0, 1, 2, ... for as long as `more` allows, and times them.
func repeat(more func(number int) bool, operation func(number int)) figures {
	var next atomic.Int64
	var workers sync.WaitGroup
	latencies := make([][]time.Duration, *inFlight)
	started := time.Now()
	for worker := range latencies {
		workers.Add(1)
		go func(own *[]time.Duration) {
			defer workers.Done()
			for more(int(next.Load())) {
				sent := time.Now()
				operation(int(next.Add(1) - 1))
				*own = append(*own, time.Since(sent))
			}
		}(&latencies[worker])
	}
	workers.Wait()
	elapsed := time.Since(started)
	all := slices.Concat(latencies...)
	slices.Sort(all)
	return figures{
		"count":     float64(len(all)),
		"rate":      float64(len(all)) / elapsed.Seconds(),
		"median_ms": all[len(all)/2].Seconds() * 1000,
		"p99_ms":    all[len(all)*99/100].Seconds() * 1000,
	}
}

func forSeconds(operation func(number int)) figures {
	deadline := time.Now().Add(time.Duration(*seconds * float64(time.Second)))
	return repeat(func(number int) bool { return number == 0 || time.Now().Before(deadline) }, operation)
}

func forEach(count int, operation func(number int)) figures {
	return repeat(func(number int) bool { return number < count }, func(number int) {
		if number < count { // Several workers may have seen the last one free.
			operation(number)
		}
	})
}

func expect[T comparable](what string, got, wanted T) {
	if got != wanted {
		log.Fatalf("wrong answer: %s is %v, not %v", what, got, wanted)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
