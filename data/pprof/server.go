// Two labelled workers that compute, allocate and fight over a lock. Writes four profiles.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"sort"
	"sync"
)

var (
	lock  sync.Mutex
	cache [][]int
)

func next(x int) int { return x * 48271 % 2147483647 }

func build(n int) []int {
	numbers := make([]int, n)
	for i, x := 0, n; i < n; i++ {
		x = next(x)
		numbers[i] = x
	}
	return numbers
}

func fib(n int) int {
	if n < 2 {
		return n
	}
	return fib(n-1) + fib(n-2)
}

func serve(requests int) {
	for i := 0; i < requests; i++ {
		numbers := build(20000 + fib(26)%7)
		lock.Lock()
		sort.Ints(numbers)
		if i%8 == 0 {
			cache = append(cache, numbers)
		}
		lock.Unlock()
	}
}

func main() {
	runtime.SetMutexProfileFraction(1)
	file, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(file)
	var workers sync.WaitGroup
	for _, tenant := range []string{"red", "blue"} {
		workers.Add(1)
		go pprof.Do(context.Background(), pprof.Labels("tenant", tenant), func(context.Context) {
			serve(120)
			workers.Done()
			select {}
		})
	}
	workers.Wait()
	pprof.StopCPUProfile()
	runtime.GC()
	for _, kind := range []string{"heap", "mutex", "goroutine"} {
		file, _ := os.Create(kind + ".pprof")
		pprof.Lookup(kind).WriteTo(file, 0)
	}
}
