package service_test

import (
	"context"
	"net/url"
	"testing"

	"portolan/internal/format/infer"
	"portolan/internal/format/spool"
	"portolan/internal/source/service"
	"portolan/internal/test/testenv"
)

func TestConditionsCompareAsSQLDoes(t *testing.T) {
	values := []spool.Value{
		{Name: "id", Kind: infer.Number, Text: []byte("9007199254740993")},
		{Name: "area", Kind: infer.Number, Text: []byte("1e2")},
		{Name: "long name", Kind: infer.String, Text: []byte("King's AND Queen's")},
		{Name: "owner"},
	}
	for where, want := range map[string]bool{
		"id > 9007199254740992":                         true,
		"area = 100 and area != 99.5 AND area <= '100'": true,
		"area >= 20 AND area < 100":                     false,
		`"long name" = 'King''s AND Queen''s'`:          true,
		`"long name" > 0`:                               false,
		"owner <> 'city'":                               false,
		"absent <> 'city'":                              false,
	} {
		conditions := service.ParseConditions(where)
		testenv.Equal(t, where+" is understood", conditions != nil, true)
		testenv.Equal(t, where, conditions.Match(values), want)
	}
	for _, where := range []string{"", "a = 1 OR b = 2", "a = 1 AND", "a = b", "NOT a = 1", "a IN (1)"} {
		testenv.Equal(t, where, service.ParseConditions(where), nil)
	}
}

// page is a reply with a feature for each letter.
func page(letters string, matched int) service.Page {
	p := service.Page{Matched: matched}
	for _, letter := range letters {
		p.Features = append(p.Features, service.Feature{ID: string(letter)})
	}
	return p
}

func TestPagesMustOverlapAndAddUp(t *testing.T) {
	const unknown = service.Unknown
	elsewhere := page("cd", unknown)
	elsewhere.System.CRS = "EPSG:3857"
	for refusal, byOffset := range map[string]map[string]service.Page{
		"":                           {"": page("abc", 4), "2": page("cd", 4), "3": page("d", 4)},
		"shifted at feature 3":       {"": page("abc", unknown), "2": page("de", unknown)},
		"a feature twice":            {"": page("abc", unknown), "2": page("ca", unknown)},
		"count went from 4 to 5":     {"": page("abc", 4), "2": page("cde", 5)},
		"states 4 features":          {"": page("abc", 4), "2": page("c", 4)},
		"is empty":                   {"": page("abc", 4)},
		"coordinate systems":         {"": page("abc", unknown), "2": elsewhere},
		"does not state that it has": {"": page("", unknown)},
	} {
		var kept string
		pager := service.Pager{
			Query: new(url.URL), SizeKey: "limit", OffsetKey: "offset",
			Sink: &service.Sink{Writer: new(spool.Writer), Progress: func(_, _, _ int64) {}},
			Get: func(_ context.Context, u *url.URL) (service.Page, error) {
				return byOffset[u.Query().Get("offset")], nil
			},
			Keep: func(p service.Page) error {
				for _, f := range p.Features {
					kept += f.ID
				}
				return nil
			},
		}
		err := pager.Read(t.Context())
		if refusal != "" {
			testenv.Fails(t, err, service.ErrUnsteady, refusal)
			continue
		}
		testenv.Must(t, err)
		testenv.Equal(t, "features", kept, "abcd")
	}
}
