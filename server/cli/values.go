package cli

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A duration is a flag's length of time: one of Go's, or a number of days.
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	spelled := string(text)
	if days, ok := strings.CutSuffix(spelled, "d"); ok {
		if count, err := strconv.ParseFloat(days, 64); err == nil {
			spelled = fmt.Sprintf("%fh", count*24)
		}
	}
	parsed, err := time.ParseDuration(spelled)
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a length of time such as 500ms, 90s, 12h or 7d", text)
	}
	*d = duration(parsed)
	return nil
}

// A size is a flag's number of bytes.
type size int

func (s *size) UnmarshalText(text []byte) error {
	parsed, err := humanize.ParseBytes(string(text))
	if err != nil || parsed == 0 || parsed > math.MaxInt {
		return fmt.Errorf("%q is not a size such as 4096, 64KiB or 1GiB", text)
	}
	*s = size(parsed)
	return nil
}

// A count is a flag's limit. It can't be 0, which could mean either none or any number.
type count int

func (c *count) UnmarshalText(text []byte) error {
	parsed, err := strconv.Atoi(string(text))
	if err != nil || parsed < 1 {
		return fmt.Errorf("%q is not a whole number of 1 or more", text)
	}
	*c = count(parsed)
	return nil
}
