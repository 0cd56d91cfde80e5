package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/muster-boot/muster/internal/api"
)

const (
	pollEvery = 500 * time.Millisecond
	// holdSeconds is how long the service may hold a request that waits.
	holdSeconds = 2
	// restartTime is how long a service that should be there may be away. It outlasts a change of leader.
	restartTime = 30 * time.Second

	codeNoCluster = "cluster_not_found"
)

var (
	errNotConfigured = errors.New("the provider's url, token or ca is not known until apply; give this block `depends_on` what they come from")
	errTimedOut      = errors.New("gave up")
)

// service is the API, with the patience that an apply needs.
type service struct {
	// Client is nil while the provider's settings are unknown.
	*api.Client
	timeout time.Duration

	mu       sync.Mutex
	progress time.Time
}

func unreachable(err error) bool {
	_, is := errors.AsType[*url.Error](err)
	return is
}

// passes reports whether asking again may give another answer.
func passes(err error) bool {
	if problem, answered := errors.AsType[*api.Problem](err); answered {
		return problem.Status == http.StatusServiceUnavailable || problem.Status == http.StatusTooManyRequests
	}
	return unreachable(err)
}

// noteProgress gives all that are waiting their whole timeout again. So it need only cover one member, however many are in line.
func (s *service) noteProgress() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.progress = time.Now()
}

func (s *service) idleFor() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.progress)
}

// await calls try until it gives anything but "not yet". It outlasts a restart of the service.
func (s *service) await(ctx context.Context, try func() error) error {
	return s.repeat(ctx, min(restartTime, s.timeout), try)
}

// awaitNew is await for what may be made in the same apply as the service, whose machine then has yet to boot.
func (s *service) awaitNew(ctx context.Context, try func() error) error {
	return s.repeat(ctx, s.timeout, try)
}

func (s *service) repeat(ctx context.Context, mayBeAway time.Duration, try func() error) error {
	if s.Client == nil {
		return errNotConfigured
	}
	began := time.Now()
	for answered := began; ; {
		err := try()
		if !unreachable(err) {
			answered = time.Now()
		}
		switch {
		case !passes(err), unreachable(err) && time.Since(answered) >= mayBeAway:
			return err
		case min(time.Since(began), s.idleFor()) >= s.timeout:
			return fmt.Errorf("%w after %s without progress: %w", errTimedOut, s.timeout, err)
		}
		select {
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return fmt.Errorf("interrupted; the next apply goes on from here. It was waiting: %w", err)
		}
	}
}

func (s *service) cluster(ctx context.Context, name string) (api.Cluster, error) {
	return api.Decode[api.Cluster](s.GetCluster(ctx, name, nil))
}

// ready returns the cluster once it has what is needed. One that is not declared may be by this same apply.
func (s *service) ready(ctx context.Context, name string, need api.Need, instances string) (api.Cluster, error) {
	cluster, err := api.Decode[api.Cluster](s.GetReady(ctx, name, &api.GetReadyParams{Need: need, Instances: instances, Wait: holdSeconds}))
	return cluster, untilDeclared(err)
}

func untilDeclared(err error) error {
	if api.HasCode(err, codeNoCluster) {
		return api.Later("%v", err)
	}
	return err
}

// One resource cannot read the state of another. What it must know of it is in the cluster's annotations.
const (
	// protectionKey has the value protectionOff while the muster_cluster has deletion_protection = false.
	protectionKey = "terraform/deletion-protection"
	protectionOff = "off"
	// guardPrefix and an instance_id make a key that is set while that muster_member is in a state.
	guardPrefix = "terraform/member/"
)

func (s *service) annotations(ctx context.Context, cluster string) (api.Annotations, error) {
	return api.Decode[api.Annotations](s.GetAnnotations(ctx, cluster))
}

func (s *service) annotate(ctx context.Context, cluster, key, value string) error {
	_, err := api.Read(s.Annotate(ctx, cluster, api.Annotations{key: value}))
	return err
}
