package iceberg_test

import (
	"os"
	"testing"

	_ "portolan/backend/iceberg"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}
