package wfs

import (
	"context"
	"encoding/xml"
	"fmt"
	"strings"

	"portolan/internal/source/service"
	"portolan/internal/source/web"
)

// filter adds a filter to the query. A server that would pass over it shows that by answering a contradiction.
func (f *features) filter(ctx context.Context, where string) error {
	conditions := service.ParseConditions(where)
	switch {
	case where == "":
		return nil
	case web.Param(f.query, "filter")+web.Param(f.query, "cql_filter")+web.Param(f.query, "bbox") != "":
		return service.Invalidf("its address has a filter, and a WFS takes only one; leave that out, or --where")
	case strings.HasPrefix(strings.TrimSpace(where), "<"):
		f.query = web.With(f.query, "FILTER", where)
		return nil
	case conditions == nil:
		return service.Invalidf("for a WFS, --where takes comparisons that are joined by AND, such as " +
			"\"kind = 'park' AND area > 10\", or a filter in XML")
	}
	if f.columns != nil {
		if err := conditions.Check(f.columns); err != nil {
			return err
		}
	}
	nothing := service.Conditions{conditions[0], conditions[0]}
	nothing[0].Operator, nothing[1].Operator = "=", "<>"
	page, err := f.page(ctx, web.With(f.query, "FILTER", filterOf(nothing), "COUNT", "1"))
	if err == nil && len(page.Features) > 0 {
		return service.Invalidf("the server ignores filters; copy what you need with ogr2ogr, and publish that file")
	}
	f.query = web.With(f.query, "FILTER", filterOf(conditions))
	return err
}

var operators = map[string]string{
	"=": "EqualTo", "<>": "NotEqualTo", "<": "LessThan", ">": "GreaterThan",
	"<=": "LessThanOrEqualTo", ">=": "GreaterThanOrEqualTo",
}

// filterOf returns conditions in Filter Encoding, the only language that every WFS must take.
func filterOf(conditions service.Conditions) string {
	var filter strings.Builder
	for _, c := range conditions {
		fmt.Fprintf(&filter, "<PropertyIs%s><ValueReference>%s</ValueReference><Literal>%s</Literal></PropertyIs%[1]s>",
			operators[c.Operator], escape(c.Column), escape(c.Value))
	}
	all := filter.String()
	if len(conditions) > 1 {
		all = "<And>" + all + "</And>"
	}
	return `<Filter xmlns="http://www.opengis.net/fes/2.0">` + all + "</Filter>"
}

func escape(value string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(value)) // Writing to memory cannot fail.
	return escaped.String()
}
