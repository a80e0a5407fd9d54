package access

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/rights"
	"portolan/internal/base/textfile"
)

const (
	// A file's time and size can miss an edit, so it is read this often in any case.
	rereadTime = time.Second
	// An editor that is saving the file gets this long to finish before the file counts as broken.
	savingTime = 50 * time.Millisecond
)

// tokenFile follows the file of tokens as it changes.
//
// While the file is broken, the rules in force are those that it still has of its last sound state.
// So a revoked token never outlives a typing error, and half a line never opens anything.
type tokenFile struct {
	path      string
	hasIssuer bool
	log       *slog.Logger

	mu      sync.Mutex
	info    fs.FileInfo // This is the file as it was when it was read, or nil if it was missing.
	readAt  time.Time
	text    string
	sound   map[string]bool // These are the rules of the last sound state, by their text.
	inForce *ruleSet
}

// ruleSet is never changed.
type ruleSet struct {
	tokens  map[[sha256.Size]byte]rights.Caller
	oidc    []rule
	problem error // This is why the file is broken, or nil.
}

func openFile(path string, hasIssuer bool, log *slog.Logger) (*tokenFile, error) {
	f := &tokenFile{path: path, hasIssuer: hasIssuer, log: log}
	rules, err := f.read()
	if err != nil {
		return nil, err
	}
	f.enforce(rules, nil)
	return f, nil
}

// current returns the rules in force now. With always, it reads even a file that looks unchanged.
func (f *tokenFile) current(always bool) *ruleSet {
	now, _ := os.Stat(f.path) // Reading reports a missing file.
	f.mu.Lock()
	defer f.mu.Unlock()
	isPipe := f.info != nil && f.info.Mode()&(fs.ModeNamedPipe|fs.ModeDevice|fs.ModeSocket) != 0
	if isPipe || (!always && isUnchanged(f.info, now) && time.Since(f.readAt) < rereadTime) {
		return f.inForce
	}
	before, old := f.text, f.inForce
	rules, problem := f.read()
	if problem != nil && old.problem == nil {
		time.Sleep(savingTime)
		rules, problem = f.read()
	}
	f.enforce(rules, problem)
	switch {
	case f.text == before && (problem == nil) == (old.problem == nil) && !always:
	case problem != nil:
		f.log.Error("the file of tokens is broken; until it is mended, only its unchanged lines let anybody in",
			"error", problem.Error(), "in_force", len(f.inForce.tokens)+len(f.inForce.oidc))
	default:
		f.log.Info("read the file of tokens", "in_force", len(rules))
	}
	return f.inForce
}

func isUnchanged(was, is fs.FileInfo) bool {
	if was == nil || is == nil {
		return was == nil && is == nil
	}
	return os.SameFile(was, is) && was.Size() == is.Size() && was.ModTime().Equal(is.ModTime())
}

// read returns the file's sound lines, and what is wrong with it.
func (f *tokenFile) read() ([]rule, error) {
	f.info, _ = os.Stat(f.path)
	f.readAt = time.Now()
	data, err := textfile.Read(f.path, limits.SettingsBytes)
	f.text = string(data)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Errorf(backend.ErrNotFound, "%s: there is no such token file; check the path", f.path)
	}
	if err != nil {
		rules, _ := parseRules(strings.TrimPrefix(f.text, "\ufeff")) // Perhaps only one line is not UTF-8.
		return rules, err
	}
	rules, err := parseRules(f.text)
	if err == nil {
		err = f.check(rules)
	}
	if err != nil {
		return rules, fault.Errorf(backend.ErrInvalid, "%s, %w", f.path, err)
	}
	return rules, nil
}

// check looks at a file whose lines are each sound.
func (f *tokenFile) check(rules []rule) error {
	if len(rules) == 0 {
		return errors.New("line 1: it has no tokens; add a line 'write TOKEN'")
	}
	at := slices.IndexFunc(rules, func(r rule) bool { return r.claims != nil })
	if at >= 0 && !f.hasIssuer {
		return fmt.Errorf("line %d: a rule for OIDC needs --oidc-issuer and --oidc-audience", rules[at].number)
	}
	// The start of a line is a shorter token, or one that may change more refs. A file of plain
	// tokens needs no last line end when the server starts.
	last := rules[len(rules)-1]
	isCut := last.number == strings.Count(f.text, "\n")+1 && !f.sound[last.text]
	narrows := func(r rule) bool { return strings.Contains(r.text, " refs=") }
	if isCut && (f.sound != nil || (slices.ContainsFunc(rules, narrows) && !narrows(last) && last.caller.Refs != nil)) {
		return fmt.Errorf("line %d: it has no line end, so it may be cut short; add one", last.number)
	}
	return nil
}

func (f *tokenFile) enforce(rules []rule, problem error) {
	if problem == nil {
		f.sound = map[string]bool{}
		for _, r := range rules {
			f.sound[r.text] = true
		}
	}
	set := &ruleSet{tokens: map[[sha256.Size]byte]rights.Caller{}, problem: problem}
	for _, r := range rules {
		switch {
		case !f.sound[r.text]:
		case r.claims != nil:
			set.oidc = append(set.oidc, r)
		default:
			set.tokens[r.digest] = r.caller
		}
	}
	f.inForce = set
}
