package rows

import (
	"math"
	"strconv"
	"strings"
)

// IsPlaceholder reports whether a coordinate looks like one that stands for "unknown", such as
// 999, -9999.9 or 1000. It is one only if it is also far from where it should be.
func IsPlaceholder(v float64) bool {
	v = math.Abs(v)
	if v < 99 {
		return false
	}
	if v == math.MaxInt16 || v == -math.MinInt16 || v >= math.MaxInt32 {
		return true
	}
	whole := int(v)
	if whole%10 != whole/10%10 { // This spares most numbers from being printed.
		return false
	}
	digits := strings.Replace(strconv.FormatFloat(v, 'f', -1, 64), ".", "", 1)
	return strings.Trim(digits, digits[:1]) == "" || strings.TrimRight(digits, "0") == "1"
}
