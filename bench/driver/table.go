package main

import (
	"fmt"
	"math"
	"slices"
)

func quantile(values []float64, fraction float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[int(math.Round(fraction*float64(len(sorted)-1)))]
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

// margin is half the width of the mean's 95% confidence interval, for 8 values or more.
func margin(values []float64) float64 {
	centre, squares, count := mean(values), 0.0, float64(len(values))
	for _, value := range values {
		squares += (value - centre) * (value - centre)
	}
	student := 1.96 + 2.9/(count-1)
	return student * math.Sqrt(squares/(count-1)/count)
}

// A table gathers one value for each row in each round.
type table struct {
	title  string
	rows   []string
	values map[string][]float64
}

func newTable(title string) *table { return &table{title: title, values: map[string][]float64{}} }

func (t *table) add(row string, value float64) {
	if t.values[row] == nil {
		t.rows = append(t.rows, row)
	}
	t.values[row] = append(t.values[row], value)
}

// combined pairs two rows round by round.
func (t *table) combined(a, b string, combine func(a, b float64) float64) (out []float64) {
	for round, value := range t.values[a] {
		out = append(out, combine(value, t.values[b][round]))
	}
	return out
}

func (t *table) ratios(of, to string) []float64 {
	return t.combined(of, to, func(a, b float64) float64 { return a / b })
}

// less takes a row away from all the others.
func (t *table) less(base string) *table {
	out := newTable(t.title)
	for _, row := range t.rows {
		if row != base {
			out.rows = append(out.rows, row)
			out.values[row] = t.combined(row, base, func(a, b float64) float64 { return a - b })
		}
	}
	return out
}

func printRow(name string, values []float64) {
	fmt.Printf("  %-46s %9.3f  (quartiles %.3f to %.3f)\n", name, median(values), quantile(values, 0.25), quantile(values, 0.75))
}

func (t *table) print() *table {
	fmt.Println(t.title)
	for _, row := range t.rows {
		printRow(row, t.values[row])
	}
	return t
}

func (t *table) printMeans() {
	fmt.Println(t.title)
	for _, row := range t.rows {
		fmt.Printf("  %-46s %+9.2f  (give or take %.2f, at 95%%)\n", row, mean(t.values[row]), margin(t.values[row]))
	}
}

func (t *table) printRatios(of string, to ...string) {
	for _, other := range to {
		printRow(of+" / "+other, t.ratios(of, other))
	}
}
