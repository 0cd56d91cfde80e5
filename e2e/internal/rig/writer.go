package rig

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const (
	callTimeout = 2 * time.Second
	briskPace   = 50 * time.Millisecond
	frugalPace  = 300 * time.Millisecond
)

// AwaitCall repeats a call to a machine's etcd until that has started, has a leader, and accepts it.
func AwaitCall[T any](t testing.TB, m *machine.Machine, call func(context.Context, *clientv3.Client) (T, error)) (result T) {
	t.Helper()
	testenv.Eventually(t, Deadline, func() (err error) {
		result, err = OnEtcd(m.Seen().ClientURL, call)
		return err
	})
	return result
}

// OnEtcd calls one member on a connection of its own, so that no call pays for the backoff of an earlier one.
func OnEtcd[T any](endpoint string, call func(context.Context, *clientv3.Client) (T, error)) (result T, err error) {
	login := loginFor(endpoint)
	client, err := clientv3.New(clientv3.Config{
		Endpoints: []string{endpoint}, Logger: zap.NewNop(), MaxUnaryRetries: 1,
		TLS: login.TLS, Username: login.User, Password: login.Password, DialTimeout: login.patience(),
	})
	if err != nil {
		return result, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	return call(ctx, client)
}

// AwaitCallAt is AwaitCall for any member's client URL.
func AwaitCallAt[T any](t testing.TB, endpoint string, call func(context.Context, *clientv3.Client) (T, error)) (result T) {
	t.Helper()
	testenv.Eventually(t, Deadline, func() (err error) {
		if result, err = OnEtcd(endpoint, call); err != nil {
			return fmt.Errorf("etcd at %s: %w", endpoint, err)
		}
		return nil
	})
	return result
}

// Writer writes numbered keys through each running member in turn, and remembers those that were acknowledged.
type Writer struct {
	t            testing.TB
	stop         func()
	mu           sync.Mutex
	acknowledged []string
}

// StartWriter writes until Verify is called or the test ends. It asks for the endpoints before each write.
func StartWriter(t testing.TB, endpoints func() []string) *Writer {
	return startWriter(t, briskPace, endpoints)
}

// StartWriterOn starts a Writer at the service's pace, through these machines only.
func (s *Service) StartWriterOn(machines ...*machine.Machine) *Writer {
	return startWriter(s.T, s.pace(), func() []string { return Endpoints(machines...) })
}

func (s *Service) pace() time.Duration {
	if s.Frugal {
		return frugalPace
	}
	return briskPace
}

// Endpoints returns the machines' client URLs.
func Endpoints(machines ...*machine.Machine) (urls []string) {
	for _, m := range machines {
		urls = append(urls, m.Seen().ClientURL)
	}
	return urls
}

func startWriter(t testing.TB, every time.Duration, endpoints func() []string) *Writer {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	w := &Writer{t: t, stop: func() { cancel(); running.Wait() }}
	t.Cleanup(w.stop)
	running.Go(func() {
		for n, pace := 0, time.Tick(every); ctx.Err() == nil; n++ {
			if targets := endpoints(); len(targets) > 0 {
				w.write(targets[n%len(targets)], fmt.Sprint("written/", n))
			}
			<-pace
		}
	})
	return w
}

func (w *Writer) write(endpoint, key string) {
	_, err := OnEtcd(endpoint, func(ctx context.Context, client *clientv3.Client) (*clientv3.PutResponse, error) {
		return client.Put(ctx, key, key)
	})
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.acknowledged = append(w.acknowledged, key)
	}
}

func (w *Writer) keys() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.acknowledged)
}

// AwaitWrites waits until several more writes have been acknowledged.
func (w *Writer) AwaitWrites() {
	w.t.Helper()
	goal := len(w.keys()) + 5
	testenv.Eventually(w.t, Deadline, func() error {
		if missing := goal - len(w.keys()); missing > 0 {
			return fmt.Errorf("%d more writes were to be acknowledged", missing)
		}
		return nil
	})
}

// Verify stops the writer, and checks that each of these members holds every acknowledged write.
func (w *Writer) Verify(endpoints []string) {
	w.t.Helper()
	w.AwaitWrites()
	w.stop()
	w.Check(endpoints)
}

// Check is Verify for the writes so far, and lets the writer go on.
func (w *Writer) Check(endpoints []string) {
	w.t.Helper()
	acknowledged := w.keys()
	for _, endpoint := range endpoints {
		got := AwaitCallAt(w.t, endpoint, func(ctx context.Context, client *clientv3.Client) (*clientv3.GetResponse, error) {
			return client.Get(ctx, "written/", clientv3.WithPrefix())
		})
		held := map[string]string{}
		for _, pair := range got.Kvs {
			held[string(pair.Key)] = string(pair.Value)
		}
		for _, key := range acknowledged {
			if held[key] != key {
				w.t.Fatalf("%s has lost the acknowledged write %s", endpoint, key)
			}
		}
	}
	w.t.Logf("%d members hold all %d acknowledged writes", len(endpoints), len(acknowledged))
}
