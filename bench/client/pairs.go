// Tables of a key and 100 bytes of text.
package main

import (
	"fmt"
	"math/rand"
	"strings"

	"github.com/gocql/gocql"
)

const keys = 10_000

func text(number int) string {
	return strings.Repeat(fmt.Sprintf("%020d", number), 5)
}

func expectPair(session *gocql.Session, selection string, key int, wanted string) {
	var value string
	check(session.Query(selection, key).Scan(&value))
	expect("a key's value", value, wanted)
}

func readPair(session *gocql.Session, _ int) {
	key := rand.Intn(keys)
	expectPair(session, "SELECT v FROM pairs WHERE k = ?", key, text(key))
}
