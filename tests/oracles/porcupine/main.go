// Reads one register's history per line, and prints Porcupine's verdict on each: Ok, Illegal or Unknown.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

// An operation as history.jsonl has it. A null value, which decodes as 0, is an empty register.
type op struct {
	F, Status  string
	Value      int64
	Start, End float64
}

var register = porcupine.Model{
	Init: func() any { return int64(0) },
	Step: func(state, input, _ any) (bool, any) {
		o := input.(op)
		if o.F == "read" {
			return o.Value == state, state
		}
		return true, o.Value
	},
}

func micros(seconds float64) int64 { return int64(math.Round(seconds * 1e6)) }

func main() {
	for lines := json.NewDecoder(os.Stdin); lines.More(); {
		var ops []op
		if err := lines.Decode(&ops); err != nil {
			log.Fatal(err)
		}
		var history []porcupine.Operation
		for _, o := range ops {
			end := micros(o.End)
			if o.Status == "unknown" {
				end = math.MaxInt64 // It may take effect after everything else, which is to say never.
			}
			if o.Status != "failed" {
				history = append(history, porcupine.Operation{Input: o, Call: micros(o.Start), Return: end})
			}
		}
		fmt.Println(porcupine.CheckOperationsTimeout(register, history, 2*time.Second))
	}
}
