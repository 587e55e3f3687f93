// Jobs on tables of a key and 100 bytes of text.
package main

import (
	"fmt"
	"math/rand"
	"strings"
	"time"

	"github.com/gocql/gocql"
)

const (
	keys     = 10_000
	readBack = 200
)

func text(number int) string {
	return strings.Repeat(fmt.Sprintf("%020d", number), 5)
}

func expectPair(session *gocql.Session, selection string, key int, wanted string) {
	var value string
	check(session.Query(selection, key).Scan(&value))
	expect("a key's value", value, wanted)
}

// write goes round the keys with values that no earlier run wrote, and then reads some back.
func write() figures {
	session := connect()
	run := int(time.Now().UnixNano())
	result := forSeconds(func(number int) {
		check(session.Query("INSERT INTO written (k, v) VALUES (?, ?)", number%keys, text(run+number)).Exec())
	})
	count := int(result["count"])
	forEach(readBack, func(int) {
		number := count - 1 - rand.Intn(min(count, keys))
		expectPair(session, "SELECT v FROM written WHERE k = ?", number%keys, text(run+number))
	})
	return result
}

// fill makes the table for `read`.
func fill() figures {
	connectToEach().change("CREATE TABLE bench.filled" + pairColumns)
	session := connect()
	return forEach(keys, func(key int) {
		check(session.Query("INSERT INTO filled (k, v) VALUES (?, ?)", key, text(key)).Exec())
	})
}

func read() figures {
	session := connect()
	return forSeconds(func(int) {
		key := rand.Intn(keys)
		expectPair(session, "SELECT v FROM filled WHERE k = ?", key, text(key))
	})
}
