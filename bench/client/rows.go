// Jobs on a table of so many partitions of so many rows, each with a value that follows from its key.
package main

import (
	"math/rand"
	"time"

	"github.com/gocql/gocql"
)

const (
	batchRows = 100
	values    = 1_000_003 // Every value is below this.
)

func value(k, c int) int64 {
	return (int64(k)*7_919 + int64(c)*104_729) % values
}

// load sends unlogged batches, each to one partition.
func load() figures {
	session := connect()
	insertion := "INSERT INTO " + *table + " (k, c, v) VALUES (?, ?, ?)"
	batches := (*rows + batchRows - 1) / batchRows
	return forEach((*partitions-*from)*batches, func(number int) {
		k, start := *from+number/batches, number%batches*batchRows
		batch := session.NewBatch(gocql.UnloggedBatch)
		for c := start; c < min(start+batchRows, *rows); c++ {
			batch.Query(insertion, k, c, value(k, c))
		}
		check(session.ExecuteBatch(batch))
	})
}

// group counts and sums each partition, through all pages.
func group() figures {
	session := connect()
	type totals struct{ count, sum int64 }
	groups := make(map[int]totals, *partitions)
	received := 0
	started := time.Now()
	answer := session.Query("SELECT k, count(*), sum(v) FROM " + *table + " GROUP BY k").Iter()
	for k, got := 0, (totals{}); answer.Scan(&k, &got.count, &got.sum); received++ {
		groups[k] = got
	}
	check(answer.Close())
	elapsed := time.Since(started)
	expect("the number of groups", received, *partitions)
	for k := range *partitions {
		wanted := totals{count: int64(*rows)}
		for c := range *rows {
			wanted.sum += value(k, c)
		}
		expect("a group's count and sum", groups[k], wanted)
	}
	return figures{"seconds": elapsed.Seconds()}
}

// total counts and sums the whole table.
func total() figures {
	session := connect()
	var count, sum int64
	started := time.Now()
	check(session.Query("SELECT count(*), sum(v) FROM "+*table).Scan(&count, &sum))
	elapsed := time.Since(started)
	for number := range *partitions * *rows {
		sum -= value(number / *rows, number%*rows)
	}
	expect("the number of rows", count, int64(*partitions**rows))
	expect("the error of the sum", sum, 0)
	return figures{"seconds": elapsed.Seconds()}
}

// filter keeps a hundredth of the table's rows.
func filter() figures {
	session := connect()
	started := time.Now()
	expectMatches(session, *table, *partitions, *rows)
	return figures{"seconds": time.Since(started).Seconds()}
}

// slice reads neighbouring rows from anywhere in the table.
func slice() figures {
	session := connect()
	selection := "SELECT c, v FROM " + *table + " WHERE k = ? AND c >= ? AND c < ?"
	return forSeconds(func(int) {
		k, start := rand.Intn(*partitions), rand.Intn(*rows-*width+1)
		answer := session.Query(selection, k, start, start+*width).Iter()
		next := start
		for c, v := 0, int64(0); answer.Scan(&c, &v); next++ {
			expect("a row's clustering", c, next)
			expect("a row's value", v, value(k, c))
		}
		check(answer.Close())
		expect("the number of rows", next-start, *width)
	})
}

// page reads the whole table.
func page() figures {
	session := connect()
	seen := make(map[int]int, *partitions)
	started := time.Now()
	answer := session.Query("SELECT k, c, v FROM " + *table).Iter()
	for k, c, v := 0, 0, int64(0); answer.Scan(&k, &c, &v); seen[k]++ {
		expect("a row's clustering", c, seen[k])
		expect("a row's value", v, value(k, c))
	}
	check(answer.Close())
	elapsed := time.Since(started)
	expect("the number of partitions", len(seen), *partitions)
	for k := range *partitions {
		expect("the number of rows", seen[k], *rows)
	}
	return figures{"seconds": elapsed.Seconds()}
}
