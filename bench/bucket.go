package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"
	"time"

	"portolan/backend"
	"portolan/internal/base/durable"
	_ "portolan/internal/remote/store/clouds" // It registers the client of S3.
)

// addedDelay is what the proxy adds to each request.
const addedDelay = 50 * time.Millisecond

// slowBucket is a proxy before the S3 server of scripts/services.
type slowBucket struct {
	*httptest.Server
	slow     atomic.Bool
	requests atomic.Int64
}

func newSlowBucket() (*slowBucket, error) {
	target, err := url.Parse(os.Getenv("TEST_S3_ENDPOINT"))
	if err != nil || target.Host == "" {
		return nil, errors.New("the part bucket needs an S3 server; run it through scripts/services")
	}
	s := new(slowBucket)
	s.Server = httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		s.requests.Add(1)
		if s.slow.Load() {
			time.Sleep(addedDelay)
		}
		r.SetURL(target)
		r.Out.Host = r.In.Host // The signature covers it.
	}})
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": s.URL, "AWS_ENDPOINT_URL_S3": s.URL, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret",
	} {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return s, err
}

// oneRequest is the baseline. The server refuses it, having no signature.
func (s *slowBucket) oneRequest() (cost, error) {
	return timed(func() error {
		reply, err := http.Get(s.URL + "/portolan/ready")
		if err != nil {
			return err
		}
		return reply.Body.Close()
	})
}

// graphOnBucket counts the requests of a team on a slow bucket. Each operation opens the
// catalog afresh, as a command does, and finds the packs in its cache.
func (b *bench) graphOnBucket() error {
	bucket, err := newSlowBucket()
	if err != nil {
		return err
	}
	defer bucket.Close()
	for _, size := range []int{100, 10_000} {
		bucket.slow.Store(false)
		dir := b.path(fmt.Sprint("team-", size))
		if _, err := timeCommand(b.command("init", dir, "--team", "s3://portolan/bench-"+durable.Token())); err != nil {
			return err
		}
		p, err := populate(dir, size)
		if err != nil {
			return err
		}
		bucket.slow.Store(true)
		if err := errors.Join(b.countRequests(bucket, p), p.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) countRequests(bucket *slowBucket, p *population) error {
	read := func(fresh *population) error {
		_, _, err := fresh.lookup(backend.DefaultBranch, p.anyKey())
		return err
	}
	commit := func(fresh *population) error { return fresh.update(backend.DefaultBranch, p.anyKey()) }
	for _, op := range []struct {
		name, target string
		do           func(*population) error
	}{{"reading a ref", "at most 3 requests", read}, {"a commit", "at most 5 requests", commit}} {
		var most int64
		measure := func() (cost, error) {
			bucket.requests.Store(0)
			c, err := timed(func() error { return p.reopened(op.do) })
			most = max(most, bucket.requests.Load())
			return c, err
		}
		costs, err := compare(8*b.rounds, measure, bucket.oneRequest)
		if err != nil {
			return err
		}
		what := fmt.Sprintf("opening and %s at %d commits: at most %d requests", op.name, p.size, most)
		b.report.ratio(what, costs[0], costs[1], "for one request", op.target)
	}
	return nil
}
