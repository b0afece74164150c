package nodes

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/roomlog/roomlog/server/internal/metrics"
)

const (
	month    = 730 * time.Hour // as AWS reckons it
	gigabyte = 1 << 30

	pricesSource = "Amazon S3 list prices in us-east-1"
)

// A tariff has prices in dollars. LIST costs the same as PUT, and DELETE nothing.
type tariff struct {
	name                       string
	thousandPuts, thousandGets float64
	gbMonth, gbUp, gbDown      float64
}

var (
	standard = &tariff{name: "S3 Standard", thousandPuts: 0.005, thousandGets: 0.0004, gbMonth: 0.023}
	express  = &tariff{name: "S3 Express One Zone", thousandPuts: 0.00113, thousandGets: 0.00003, gbMonth: 0.11, gbUp: 0.0032, gbDown: 0.0006}
)

// tariffOf returns nil for a store that is not a bucket.
func tariffOf(storeURL string) *tariff {
	switch u, err := url.Parse(storeURL); {
	case err != nil || u.Scheme != "s3":
		return nil
	case strings.HasSuffix(u.Host, "--x-s3"):
		return express
	default:
		return standard
	}
}

// A Bill is what the buckets would cost in a month like the time that was measured.
type Bill struct {
	MonthlyUSD float64 `json:"monthly_usd"`
	Prices     string  `json:"prices"`
	// MeasuredMS is the shortest time over which a living node has counted.
	MeasuredMS int64  `json:"measured_ms"`
	Lines      []Line `json:"lines"`
}

// A Line is a month's quantity of one item, in units that have a price.
type Line struct {
	Tariff     string  `json:"tariff"`
	Item       string  `json:"item"`
	Quantity   float64 `json:"quantity"`
	Unit       string  `json:"unit"`
	UnitUSD    float64 `json:"unit_usd"`
	MonthlyUSD float64 `json:"monthly_usd"`
}

func estimate(nodes []Node, storedBytes int64) Bill {
	bill := Bill{Prices: pricesSource, Lines: []Line{}}
	var main *tariff
	for _, node := range nodes {
		if !node.Alive {
			continue // Its clients have moved to the others, which count them now.
		}
		measuredMS := max(node.MeasuredMS, 1)
		bill.MeasuredMS = min(cmp.Or(bill.MeasuredMS, measuredMS), measuredMS)
		scale := float64(month.Milliseconds()) / float64(measuredMS)
		for _, u := range node.Stores {
			t := tariffOf(u.URL)
			if t == nil {
				continue
			}
			if u.Role == metrics.MainStore {
				main = t
			}
			bill.add(t, "PUT and LIST", scale*float64(u.Puts+u.Lists)/1000, "1,000 requests", t.thousandPuts)
			bill.add(t, "GET", scale*float64(u.Gets)/1000, "1,000 requests", t.thousandGets)
			bill.add(t, "upload", scale*float64(u.PutBytes)/gigabyte, "GB", t.gbUp)
			bill.add(t, "retrieval", scale*float64(u.GetBytes)/gigabyte, "GB", t.gbDown)
		}
	}
	if main != nil {
		bill.add(main, "storage", float64(storedBytes)/gigabyte, "GB-month", main.gbMonth)
	}
	return bill
}

func (b *Bill) add(t *tariff, item string, quantity float64, unit string, price float64) {
	if price == 0 {
		return
	}
	i := slices.IndexFunc(b.Lines, func(l Line) bool { return l.Tariff == t.name && l.Item == item })
	if i < 0 {
		i, b.Lines = len(b.Lines), append(b.Lines, Line{Tariff: t.name, Item: item, Unit: unit, UnitUSD: price})
	}
	b.Lines[i].Quantity += quantity
	b.Lines[i].MonthlyUSD += quantity * price
	b.MonthlyUSD += quantity * price
}
