package flatgeobuf

import (
	"testing"

	"portolan/internal/formats/rowstest"
)

func TestCorpus(t *testing.T) {
	rowstest.Corpus(t, Open, ".fgb")
}
