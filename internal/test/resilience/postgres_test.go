package resilience

import (
	"bufio"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"

	"portolan/internal/base/durable"
)

// postgresProxy stands before a PostgreSQL server on loopback, and returns the URI to use instead.
func (n *network) postgresProxy(t *testing.T, uri string) string {
	u, err := url.Parse(uri)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	target := u.Host
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go n.relay(client, target)
		}
	}()
	u.Host, u.RawQuery = listener.Addr().String(), "sslmode=disable"
	return u.String()
}

// relay passes on one request and its reply at a time. A fault other than a full disk cuts the connection.
func (n *network) relay(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	requests, replies := bufio.NewReader(client), bufio.NewReader(server)
	var reply []byte
	send := func(request []byte) (err error) {
		if _, err = server.Write(request); err == nil {
			reply, err = readReply(replies)
		}
		return err
	}
	prepared, statement := map[string]string{}, ""
	request, err := readMessage(requests, 0) // the first has no type
	for err == nil {
		op := opOfStatement(statement)
		err = n.pass(op, fmt.Sprintf("%.40s", statement), func() error { return send(request) })
		if errors.Is(err, syscall.ENOSPC) {
			const failing = "ROLLBACK; DO 'BEGIN RAISE disk_full; END'\x00"
			err = send(append(binary.BigEndian.AppendUint32([]byte{'Q'}, uint32(4+len(failing))), failing...))
		}
		if err == nil {
			_, _ = client.Write(reply) // if the client has gone, the next read says so
			request, statement, err = readRequest(requests, prepared)
		}
	}
}

func opOfStatement(statement string) durable.Op {
	if strings.Contains(statement, "transaction_isolation") { // A write on a guess is a whole transaction.
		return durable.OpCommit
	}
	verb, _, _ := strings.Cut(strings.ToLower(statement), " ")
	if slices.Contains([]string{"create", "insert", "update", "delete", string(durable.OpCommit)}, verb) {
		return durable.Op(verb)
	}
	return ""
}

// readMessage reads a type of so many bytes, a length and a body.
func readMessage(r *bufio.Reader, typeSize int) ([]byte, error) {
	head, err := r.Peek(typeSize + 4)
	if err != nil {
		return nil, err
	}
	message := make([]byte, typeSize+int(binary.BigEndian.Uint32(head[typeSize:])))
	_, err = io.ReadFull(r, message)
	return message, err
}

// readRequest reads until the client waits for a reply, and returns the statement that is run, if any.
func readRequest(r *bufio.Reader, prepared map[string]string) (request []byte, statement string, _ error) {
	for {
		message, err := readMessage(r, 1)
		if err != nil {
			return nil, "", err
		}
		request = append(request, message...)
		switch texts := strings.SplitN(string(message[5:]), "\x00", 3); message[0] {
		case 'P': // Parse: a name and a statement
			prepared[texts[0]] = texts[1]
		case 'B': // Bind: a portal and a name
			statement = prepared[texts[1]]
		case 'Q':
			return request, texts[0], nil
		case 'S', 'p': // Sync, or a password
			return request, statement, nil
		}
	}
}

// readReply reads until the server is ready for a query, or asks for a password.
func readReply(r *bufio.Reader) (reply []byte, _ error) {
	const startSASL, continueSASL = 10, 11
	for {
		message, err := readMessage(r, 1)
		if err != nil {
			return nil, err
		}
		reply = append(reply, message...)
		if message[0] == 'Z' || (message[0] == 'R' && (message[8] == startSASL || message[8] == continueSASL)) {
			return reply, nil
		}
	}
}

// saveTables returns a function that puts a database's rows back as they are now.
func saveTables(t *testing.T, db *sql.DB) (restore func()) {
	saved := "saved_" + durable.Token()
	forEachTable := func(statements string) {
		must(t, errorOf(db.Exec(`DO $$ DECLARE t text; BEGIN FOR t IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' LOOP `+
			strings.ReplaceAll(statements, "SAVED", saved)+` END LOOP; END $$`)))
	}
	must(t, errorOf(db.Exec("CREATE SCHEMA "+saved)))
	forEachTable(`EXECUTE format('CREATE TABLE SAVED.%I AS TABLE %1$I', t);`)
	return func() {
		forEachTable(`IF to_regclass('SAVED.' || t) IS NULL THEN EXECUTE format('DROP TABLE %I', t);
			ELSE EXECUTE format('DELETE FROM %I; INSERT INTO %1$I TABLE SAVED.%1$I', t); END IF;`)
	}
}
