package statements

import (
	"strconv"
	"strings"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/graph/filter"
	"portolan/internal/repo/branches"
)

// Statement is one that has been read, and can be run.
type Statement struct {
	Name string // Name is the kind of statement, such as "CREATE BRANCH".
	run  action
}

var verbs = []string{
	"CREATE", "DROP", "ASSIGN", "USE", "LIST", "SHOW", "MERGE", "CONNECT", "ALTER", "REVERT", "RELEASE", "HELP",
	"EXIT",
}

// Parse reads a whole script, or returns a *SyntaxError.
func Parse(script string) (statements []Statement, err error) {
	p := &parser{lexer: lexer{script: script}}
	for p.advance(); !p.token.isEnd(); {
		if p.is(";") {
			p.advance()
			continue
		}
		statements = append(statements, p.statement())
		p.inCatalog()
		if !p.atEnd() {
			p.expected = append(p.expected, "the end of the statement")
			p.fail()
		}
		p.expected = nil
	}
	if p.err != nil {
		return nil, p.err
	}
	return statements, nil
}

var contentTypes = map[string]graph.Type{"TABLE": graph.Table, "VIEW": graph.SQLView, "NAMESPACE": graph.Namespace}

// objectsOf lists the words that may follow a verb, if one must.
var objectsOf = map[string][]string{
	"CREATE":  {"BRANCH", "TAG", "NAMESPACE"},
	"DROP":    {"BRANCH", "TAG", "TABLE", "VIEW", "NAMESPACE"},
	"ASSIGN":  {"BRANCH", "TAG"},
	"LIST":    {"REFERENCES", "CONTENTS"},
	"SHOW":    {"REFERENCE", "CURRENT", "LOG", "TABLE", "VIEW", "NAMESPACE"},
	"ALTER":   {"NAMESPACE"},
	"REVERT":  {"CONTENT"},
	"CONNECT": {"TO"},
}

func (p *parser) statement() Statement {
	verb := p.expect(verbs...)
	name := verb
	if objects, ok := objectsOf[verb]; ok {
		name += " " + p.expect(objects...)
	}
	if name == "SHOW CURRENT" {
		name = "SHOW " + p.expect("REFERENCE")
	}
	return Statement{name, p.rest(name)}
}

func (p *parser) rest(name string) action {
	_, object, _ := strings.Cut(name, " ")
	switch name {
	case "CREATE BRANCH", "CREATE TAG":
		return p.createRef(backend.RefType(object))
	case "DROP BRANCH", "DROP TAG":
		ifExists := p.phrase("IF", "EXISTS")
		return dropRef(graph.Ref{Type: backend.RefType(object), Name: p.refName()}, ifExists)
	case "ASSIGN BRANCH", "ASSIGN TAG":
		ref, to := graph.Ref{Type: backend.RefType(object), Name: p.optionalRefName()}, place{}
		if p.has("TO") {
			to = place{Name: p.refName(), At: p.at()}
		}
		return assignRef(ref, to)
	case "USE":
		t := backend.RefType(strings.TrimPrefix(p.accept("BRANCH", "TAG", "REFERENCE"), "REFERENCE"))
		return use(place{t, p.refName(), p.at()})
	case "LIST REFERENCES":
		return listRefs(p.selection(filter.Refs))
	case "SHOW REFERENCE":
		return showRef(place{Name: p.optionalRefName(), At: p.at()})
	case "SHOW LOG":
		return p.showLog()
	case "MERGE":
		return p.merge()
	case "CONNECT TO":
		return connect(p.text("the server's address"), p.on(), p.properties("USING"))
	case "LIST CONTENTS":
		return listContents(p.onAt(), p.selection(filter.Entries))
	case "SHOW TABLE", "SHOW VIEW", "SHOW NAMESPACE":
		return showContent(contentTypes[object], p.onAt(), p.key())
	case "DROP TABLE", "DROP VIEW", "DROP NAMESPACE":
		return dropContent(contentTypes[object], p.key(), p.on())
	case "CREATE NAMESPACE":
		return createNamespace(p.key(), p.on(), p.properties("SET"))
	case "ALTER NAMESPACE":
		return p.alterNamespace()
	case "REVERT CONTENT":
		return p.revertContent()
	case "RELEASE":
		return p.release()
	case "HELP":
		var topic []string
		for !p.token.isEnd() && !p.is(";") && !p.token.startsLine {
			topic = append(topic, strings.ToUpper(p.advance().text))
		}
		return help(strings.Join(topic, " "))
	}
	return exit
}

func (p *parser) onAt() place {
	at := p.on()
	at.At = p.at()
	return at
}

func (p *parser) createRef(t backend.RefType) action {
	ifAbsent := p.phrase("IF", "NOT", "EXISTS")
	name := p.value("a name")
	p.check(name, graph.CheckName(name.text))
	var from place
	p.inCatalog()
	if p.has("FROM") {
		from.Name = p.refName()
	}
	from.At = p.at()
	return createRef(graph.Ref{Type: t, Name: name.text}, from, ifAbsent)
}

func (p *parser) showLog() action {
	at, limit := p.on(), 0
	if at.Name == "" {
		at.Name = p.optionalRefName()
	}
	at.At = p.at()
	if p.has("LIMIT") {
		t := p.value("a number")
		limit, _ = strconv.Atoi(t.text)
		if limit < 1 {
			p.failAt(t, "the limit must be a whole number from 1 up")
		}
	}
	return showLog(at, limit)
}

func (p *parser) behavior() backend.Behavior {
	return backend.Behavior(p.expect("NORMAL", "FORCE", "DROP"))
}

func (p *parser) merge() action {
	m := branches.Request{Kind: graph.Merge, DryRun: p.has("DRY"), Keys: map[graph.Key]graph.KeyMode{}}
	source := place{p.refType(), p.optionalRefName(), p.at()}
	if p.has("INTO") {
		m.Into = p.refName()
	}
	if p.has("BEHAVIOR") {
		m.Behavior = p.behavior()
	}
	if p.has("BEHAVIORS") {
		p.list(func() {
			key := p.key()
			p.expect("=")
			m.Keys[key] = graph.KeyMode{Behavior: p.behavior()}
		})
	}
	if p.inCatalog() && m.Into == "" {
		// Spark's statements name the catalog here.
		m.Into = backend.DefaultBranch
	}
	return merge(source, m)
}

func (p *parser) alterNamespace() action {
	key := p.key()
	on := p.on()
	set := p.properties("SET")
	var remove []string
	if p.has("REMOVE") {
		p.list(func() { remove = append(remove, p.text("a property's name")) })
	} else if len(set) == 0 {
		p.fail()
	}
	return alterNamespace(key, on, set, remove)
}

func (p *parser) revertContent() action {
	r := reversion{dryRun: p.has("DRY")}
	p.expect("OF")
	p.list(func() { r.keys = append(r.keys, p.key()) })
	r.branch = p.on()
	p.expect("TO")
	p.expect("STATE")
	r.from = p.onAt()
	if r.from == (place{}) {
		p.fail()
	}
	r.allowDeletes = p.phrase("ALLOW", "DELETES")
	return r.run
}

// forms is what HELP shows.
var forms = []string{
	"CREATE BRANCH|TAG [IF NOT EXISTS] name [FROM ref] [AT hash|time]",
	"DROP BRANCH|TAG [IF EXISTS] name",
	"ASSIGN BRANCH|TAG [name] [TO ref [AT hash|time]]",
	"USE BRANCH|TAG|REFERENCE ref [AT hash|time]",
	"LIST REFERENCES [FILTER cel | [STARTING WITH text] [CONTAINING text]]",
	"SHOW REFERENCE [ref] [AT hash|time]",
	"SHOW LOG [[ON] ref] [AT hash|time] [LIMIT n]",
	"MERGE [DRY] [BRANCH|TAG] ref [AT hash|time] [INTO branch] [BEHAVIOR NORMAL|FORCE|DROP] " +
		"[BEHAVIORS key = NORMAL|FORCE|DROP {AND ...}]",
	"LIST CONTENTS [ON ref] [AT hash|time] [FILTER cel | [STARTING WITH text] [CONTAINING text]]",
	"SHOW TABLE|VIEW|NAMESPACE [ON ref] [AT hash|time] key",
	"DROP TABLE|VIEW|NAMESPACE key [ON branch]",
	"CREATE NAMESPACE key [ON branch] [SET name = value {AND ...}]",
	"ALTER NAMESPACE key [ON branch] [SET name = value {AND ...}] [REMOVE name {AND ...}]",
	"REVERT CONTENT [DRY] OF key {AND ...} [ON branch] TO STATE [ON ref] [AT hash|time] [ALLOW DELETES]",
	"RELEASE [DRY] collection [ON branch] [MESSAGE text] [VERSION number] [BUMP PATCH|MINOR|MAJOR] " +
		"[BREAKING] [ALLOW guard {AND ...}]",
	"CONNECT TO url [ON ref] [USING name = value {AND ...}]",
	"HELP [word]",
	"EXIT",
}
