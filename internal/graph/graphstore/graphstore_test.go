package graphstore_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"portolan/backend"
	"portolan/internal/graph/graphstore"
	"portolan/internal/graph/graphstore/packs"
	"portolan/internal/remote/store"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

type values = map[string][]byte

func write(t *testing.T, s graphstore.Store, changes values) {
	t.Helper()
	testenv.Must(t, s.Write(t.Context(), func() (values, error) { return changes, nil }))
}

func expect(t *testing.T, s graphstore.Store, prefix string, want values) {
	t.Helper()
	found, err := s.Scan(t.Context(), prefix)
	testenv.Must(t, err)
	if !maps.EqualFunc(found, want, bytes.Equal) {
		t.Errorf("values in %q: got %.200s, want %.200s", prefix, fmt.Sprintf("%.20q", found), fmt.Sprintf("%.20q", want))
	}
}

func counted(ctx context.Context, s graphstore.Store) (int, error) {
	value, err := s.Get(ctx, "count")
	n, _ := strconv.Atoi(string(value))
	return n, err
}

func count(ctx context.Context, s graphstore.Store) error {
	return s.Write(ctx, func() (values, error) {
		n, err := counted(graphstore.Recent(ctx), s)
		return values{"count": []byte(strconv.Itoa(n + 1))}, err
	})
}

func TestEveryStore(t *testing.T) {
	onEachStore(t, func(t *testing.T, p place) {
		ours, theirs := p.open(), p.open()
		expect(t, ours, "", values{})
		t.Run("first writers race, and lose nothing", func(t *testing.T) { racingWriters(t, p) })
		t.Run("a prefix is taken literally", func(t *testing.T) { prefixes(t, ours, theirs) })
		t.Run("a failed write stores nothing", func(t *testing.T) { failedWrite(t, ours) })
		t.Run("a value may be larger than an item", func(t *testing.T) { largeValue(t, ours, p) })
		t.Run("a lost reply is never misreported", func(t *testing.T) { lostReplies(t, p, ours, theirs) })
	})
}

func racingWriters(t *testing.T, p place) {
	const writers, rounds = 4, 4
	var group errgroup.Group
	for range writers {
		s := p.open()
		group.Go(func() (err error) {
			for i := 0; i < rounds && err == nil; i++ {
				err = count(t.Context(), s)
			}
			return err
		})
	}
	testenv.Must(t, group.Wait())
	expect(t, p.open(), "", values{"count": []byte(strconv.Itoa(writers * rounds))})
}

func prefixes(t *testing.T, ours, theirs graphstore.Store) {
	many := values{}
	for i := range 200 {
		many[fmt.Sprint("ab/", i)] = []byte("x")
	}
	write(t, ours, many)
	write(t, ours, values{"a%/é": []byte("1"), "a%/gone": []byte("2"), "A%/b": []byte("3"), "a%0": []byte("4")})
	write(t, theirs, values{"a%/gone": nil})
	expect(t, ours, "a%/", values{"a%/é": []byte("1")})
	expect(t, theirs, "ab/", many)
	gone, err := ours.Get(t.Context(), "a%/gone")
	testenv.Equal(t, "a deleted value is nil", gone == nil && err == nil, true)
}

func failedWrite(t *testing.T, s graphstore.Store) {
	refusal := errors.New("refused")
	err := s.Write(t.Context(), func() (values, error) { return values{"failed": []byte("2")}, refusal })
	testenv.Fails(t, err, refusal, "")
	expect(t, s, "failed", values{})
}

func largeValue(t *testing.T, s graphstore.Store, p place) {
	large := values{"large": make([]byte, 500<<10)}
	for range 2 {
		_, _ = rand.Read(large["large"])
		write(t, s, values{"large": bytes.Clone(large["large"])})
	}
	if tidier, ok := s.(graphstore.Tidier); ok {
		testenv.Must(t, tidier.Tidy(t.Context()))
	}
	expect(t, p.open(), "large", large)
}

// lostReplies loses each reply of a write in turn.
func lostReplies(t *testing.T, p place, ours, theirs graphstore.Store) {
	testenv.Slow(t) // Clients pause before they send a request again.
	_, settles := ours.(*packs.Store)
	for reply := int64(1); ; reply++ {
		before, err := counted(t.Context(), ours)
		testenv.Must(t, err)
		p.left.Store(reply)
		outcome := count(t.Context(), ours)
		lost := p.left.Swap(0) <= 0
		after, err := counted(t.Context(), theirs)
		testenv.Must(t, err)
		added, unsettled := after-before, errors.Is(outcome, graphstore.ErrUnsettled)
		if added > 1 || (outcome == nil) != (added == 1) && !unsettled || (settles && outcome != nil) {
			t.Errorf("losing reply %d: the write was made %d times, and returned %v", reply, added, outcome)
		}
		if !lost {
			testenv.Equal(t, "a reply was lost", reply > 1, true)
			return
		}
	}
}

func TestReadingMakesNoFile(t *testing.T) {
	dir := t.TempDir()
	at, _ := store.ParseAddress(filepath.Join(dir, "graph"), "")
	medium, err := packs.Bucket(t.Context(), at, nil)
	testenv.Must(t, err)
	for _, s := range []graphstore.Store{graphstore.SQLite(filepath.Join(dir, "graph.db")), packs.Open(medium, filepath.Join(dir, "cache"))} {
		expect(t, s, "", values{})
		testenv.Must(t, s.Close())
	}
	testenv.Equal(t, "files", testenv.Tree(t, dir), map[string]string{})
}

func TestABucketThatIgnoresConditionsIsRefused(t *testing.T) {
	endpoint := beforeGCS(t, strings.NewReplacer("ifGenerationMatch", "ignored"))
	t.Setenv("STORAGE_EMULATOR_HOST", strings.TrimPrefix(endpoint, "http://"))
	at, _ := store.ParseAddress(services.NewStore(t, "gcs"), "")
	medium, err := packs.Bucket(t.Context(), at, map[string]string{"single-publisher": "true"})
	testenv.Must(t, err)
	testenv.Fails(t, count(t.Context(), packs.Open(medium, "")), backend.ErrUnsupported, "conditional writes")
	left, err := medium.List(t.Context(), "")
	testenv.Equal(t, "nothing is left", len(left) == 0 && err == nil, true)
}

func TestDynamoDBAsksAgainAfterHalfAReply(t *testing.T) {
	testenv.Slow(t)
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		const reply = `{"Item": {"content": {"B": "eA=="}}}`
		w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
		fmt.Fprint(w, reply[:min(len(reply), 20*int(requests.Add(1)))])
	}))
	defer server.Close()
	medium, err := packs.Connect(t.Context(), "dynamodb://table", map[string]string{"dynamodb.endpoint": server.URL})
	testenv.Must(t, err)
	data, _, err := medium.Read(t.Context(), "a")
	testenv.Must(t, err)
	testenv.Equal(t, "content", string(data), "x")
}

func TestMessagesHaveNoCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"__type": "InvalidSignatureException", "message": "x-amz-security-token:hunter2"}`, http.StatusBadRequest)
	}))
	defer server.Close()
	for uri, says := range map[string]string{
		"dynamodb://table":                                                "check that your credentials",
		"dynamodb://key:hunter2@table":                                    "dynamodb://TABLE",
		"mongodb://me:1/hunter2@127.0.0.1:1/db":                           "percent-encode",
		"mongodb://me:hunter2%@127.0.0.1:1/db":                            "percent-encode",
		"mongodb://me:hunter2@127.0.0.1:1":                                "name the database",
		"mongodb://me:hunter2@127.0.0.1:1/db?serverSelectionTimeoutMS=20": "mongodb://127.0.0.1:1/db: ",
	} {
		medium, err := packs.Connect(t.Context(), uri, map[string]string{"dynamodb.endpoint": server.URL})
		if err == nil {
			err = errors.Join(count(t.Context(), packs.Open(medium, "")), medium.Close())
		}
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", uri, err)
		}
	}
}

// leaving is the context of a client that hangs up after it has been asked about so many times.
type leaving struct {
	context.Context
	cancel func()
	left   atomic.Int32
}

func (c *leaving) Done() <-chan struct{} {
	if c.left.Add(-1) < 0 {
		c.cancel()
	}
	return c.Context.Done()
}

func TestPostgresOutlivesAClientThatLeavesDuringTheFirstRead(t *testing.T) {
	connect := newPlace(t, "postgres", new(line))
	for asked := range int32(24) {
		s, err := connect()
		testenv.Must(t, err)
		if asked == 0 {
			write(t, s, values{"a": []byte("1")})
		}
		ctx := new(leaving)
		ctx.Context, ctx.cancel = context.WithCancel(t.Context())
		ctx.left.Store(asked)
		_, _ = s.Get(ctx, "a") // Whether this read is still answered does not matter.
		expect(t, s, "", values{"a": []byte("1")})
		testenv.Must(t, s.Close())
	}
}
