package export

import "testing"

func TestTextCannotBecomeAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1":         `"'=1+1"`,
		"+31 20":       `"'+31 20"`,
		"-2+3":         `"'-2+3"`,
		"@SUM(A1)":     `"'@SUM(A1)"`,
		" \n=1":        "\"' \n=1\"",
		"\tx":          "\"'\tx\"",
		"\ufeff=1":     "\"'\ufeff=1\"",
		"＝1":           `"'＝1"`,
		`a;=1;"=2";-3`: `"a;'=1;'""=2"";-3"`,
		"-12.5":        `"-12.5"`,
		"a=b, c-d":     `"a=b, c-d"`,
		"":             `""`,
	} {
		if got := string(appendText(nil, text)); got != want {
			t.Errorf("%q is written as %s, want %s", text, got, want)
		}
	}
}
