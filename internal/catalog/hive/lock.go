package hive

import (
	"context"
	"fmt"
	"os"
	"time"

	hms "github.com/beltran/gohive/hive_metastore"

	"portolan/internal/base/retry"
	"portolan/internal/catalog/tables"
)

// This file takes the lock that Iceberg's writers take on a table in Hive.
//
// A metastore frees a dead writer's lock only if it runs its housekeeping, which many do not. So a
// writer gives signs of life while it holds a lock or waits for one, and those behind it remove the
// lock of a Portolan that has stopped giving them. Only the metastore's clock is used for that.

// agent marks the locks of Portolan.
const agent = "portolan"

// patience says how long locks are waited for.
type patience struct {
	beat    time.Duration // It is the time between signs of life.
	stale   time.Duration // A lock without one for so long is dead.
	longest time.Duration // A writer gives up after waiting for so long.
}

var usualPatience = patience{beat: 3 * time.Second, stale: 30 * time.Second, longest: 2 * time.Minute}

// lock is a place in the queue for a table.
type lock struct {
	*catalog
	id   int64
	name name
	// forget ends the signs of life, and leaves the lock to go stale.
	forget context.CancelFunc
}

// lock returns once no other writer can change a table, which need not exist.
func (c *catalog) lock(ctx context.Context, n name) (*lock, error) {
	component := hms.NewLockComponent()
	component.Type, component.Level = hms.LockType_EXCLUSIVE, hms.LockLevel_TABLE
	component.Dbname, component.Tablename = n.database, &n.table
	host, _ := os.Hostname() // It only helps an administrator.
	request := &hms.LockRequest{Component: []*hms.LockComponent{component}, User: c.user, Hostname: host, AgentInfo: agent}
	// The request is not cancelled, or its lock would be left behind.
	reply, err := c.api().Lock(context.WithoutCancel(ctx), request)
	if err != nil {
		return nil, err
	}
	living, forget := context.WithCancel(context.WithoutCancel(ctx))
	l := &lock{c, reply.Lockid, n, forget}
	go l.keepAlive(living)
	if err := l.await(ctx, reply.State); err != nil {
		l.release(ctx)
		return nil, err
	}
	return l, nil
}

func (l *lock) await(ctx context.Context, state hms.LockState) error {
	start := time.Now()
	for pause := 5 * time.Millisecond; state == hms.LockState_WAITING; pause = min(2*pause, 250*time.Millisecond) {
		if waited := time.Since(start); waited > l.patience.beat {
			holder, err := l.removeDead(ctx)
			if err != nil {
				return err
			}
			if holder != nil && waited > l.patience.longest {
				return fmt.Errorf("%s has been locked for %v, by %s on %s; try again, or if that writer is gone have its "+
					"lock %d removed", l.name, l.patience.longest, holder.User, holder.Hostname, holder.Lockid)
			}
		}
		if err := retry.Pause(ctx, pause); err != nil {
			return err
		}
		reply, err := l.api().CheckLock(ctx, &hms.CheckLockRequest{Lockid: l.id})
		if err != nil {
			return lost(err)
		}
		state = reply.State
	}
	if state != hms.LockState_ACQUIRED {
		return fmt.Errorf("the lock on %s was not given (%v); try again", l.name, state)
	}
	return nil
}

// removeDead removes the stale locks of Portolan that are ahead in the queue. It returns the first of
// the others, or nil.
func (l *lock) removeDead(ctx context.Context) (first *hms.ShowLocksResponseElement, err error) {
	// A lock on the whole database is in the way too.
	reply, err := l.api().ShowLocks(ctx, &hms.ShowLocksRequest{Dbname: &l.name.database})
	if err != nil {
		return nil, err
	}
	var now int64
	for _, other := range reply.Locks {
		now = max(now, other.Lastheartbeat)
	}
	for _, other := range reply.Locks {
		if other.Lockid >= l.id || (other.Tablename != nil && *other.Tablename != l.name.table) {
			continue
		}
		if other.GetAgentInfo() == agent && now-other.Lastheartbeat > l.patience.stale.Milliseconds() {
			// Another writer may be removing it too. If it stays, the next round sees it again.
			err = l.api().Unlock(ctx, &hms.UnlockRequest{Lockid: other.Lockid})
			if err == nil {
				continue
			}
		}
		if first == nil || other.Lockid < first.Lockid {
			first = other
		}
	}
	return first, nil
}

func (l *lock) keepAlive(ctx context.Context) {
	for {
		if err := retry.Pause(ctx, l.patience.beat); err != nil {
			return
		}
		_ = l.confirm(ctx) // The holder confirms it too, before it writes.
	}
}

// confirm gives a sign of life. It returns tables.ErrRace if the lock has been removed.
func (l *lock) confirm(ctx context.Context) error {
	return lost(l.api().Heartbeat(ctx, &hms.HeartbeatRequest{Lockid: &l.id}))
}

func lost(err error) error {
	if is[*hms.NoSuchLockException](err) {
		return tables.ErrRace
	}
	return err
}

// release ignores a failure, because the lock then goes stale.
func (l *lock) release(ctx context.Context) {
	l.forget()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dialTimeout)
	defer cancel()
	_ = l.api().Unlock(ctx, &hms.UnlockRequest{Lockid: l.id})
}
