package statements

import (
	"strings"
	"testing"
)

func TestASyntaxErrorShowsNoToken(t *testing.T) {
	const connect = "CONNECT TO http://127.0.0.1 "
	for _, script := range []string{
		connect + "USING token 'sesame'", connect + "USING token = 'sesame", connect + "USING token = 'a;sesame' ON dev",
		connect + "USING 'sesame'", connect + "USING tokn = sesame x", connect + "USNG token = sesame",
		connect + "USING\n token =\n \"sesame\"; CRATE", "CONNECT http://web:sesame@127.0.0.1",
		connect + "USING authentication.type = BEARER AND authentication.token = sesame x",
	} {
		_, err := Parse(script)
		if err == nil || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: %v", script, err)
		}
	}
}
