// The tour of ../README.md. gocql's default policy is round robin, so this turns on routing by token, which
// needs the session's keyspace. All else is its default.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/gocql/gocql"
)

const (
	keys      = 100
	selection = "SELECT tags FROM tour.items WHERE k = ?"
	insertion = "INSERT INTO tour.visits (k, stage) VALUES (?, ?)"
)

// nodeSayer reports each node that the driver tells its policy of: gocql has no other public list.
type nodeSayer struct{ gocql.HostSelectionPolicy }

func (policy nodeSayer) AddHost(host *gocql.HostInfo) {
	fmt.Println("node", host.ConnectAddress())
	policy.HostSelectionPolicy.AddHost(host)
}

func main() {
	port, err := strconv.Atoi(os.Args[2])
	check(err)
	cluster := gocql.NewCluster(os.Args[1])
	cluster.Port = port
	cluster.Keyspace = "tour"
	cluster.PoolConfig.HostSelectionPolicy = nodeSayer{gocql.TokenAwareHostPolicy(gocql.RoundRobinHostPolicy())}
	session, err := cluster.CreateSession()
	check(err)
	defer session.Close()

	sum, pages := 0, 0
	for state := []byte(nil); pages == 0 || len(state) > 0; pages++ {
		page := session.Query("SELECT c FROM tour.wide WHERE k = 0").PageState(state).Iter()
		state = page.PageState()
		for c := 0; page.Scan(&c); {
			sum += c
		}
		check(page.Close())
	}
	fmt.Println("paged", sum, pages)

	read(session, "read")
	batch := session.NewBatch(gocql.LoggedBatch)
	batch.Query(insertion, 0, "batch")
	batch.Query(insertion, 1, "batch")
	check(session.ExecuteBatch(batch))
	var trace strings.Builder
	check(session.Query(selection, 0).Trace(gocql.NewTraceWriter(session, &trace)).Exec())
	fmt.Println("traced", strings.Count(trace.String(), "(source:"))

	fmt.Println("waiting")
	_, err = bufio.NewReader(os.Stdin).ReadString('\n')
	check(err)
	read(session, "reread")
	for key := 0; key < keys; key++ {
		check(session.Query(insertion, key, "after").Exec())
	}
}

func read(session *gocql.Session, word string) {
	for key := 0; key < keys; key++ {
		var tags []string
		result := session.Query(selection, key).Iter()
		result.Scan(&tags)
		check(result.Close())
		fmt.Println(word, key, strings.Join(tags, ","), result.Host().ConnectAddress())
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
