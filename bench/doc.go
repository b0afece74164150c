// Package bench measures Roomlog beside its peers. It holds only benchmarks, which
// "make bench" runs to write the tables and charts of docs/performance.md. They
// need Linux and two cores.
//
// It is a module of its own, so that the peers stay out of Roomlog's go.mod.
package bench
