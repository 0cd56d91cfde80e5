package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/machine"
)

// The ports are not etcd's own, which an etcd on this machine may be using.
const specFormat = `name: demo
kind: etcd
size: %d
tls: none
replace_after: 3s
ports: {client: 23790, peer: 23800}
`

const key, value = "greeting", "written when there were three"

var (
	stubURL = regexp.MustCompile(`U="(.*)"`)
	// The scripts and units are the same on every instance, and long.
	constantFile = regexp.MustCompile(`(?m)^(- path: "?/(?:opt|etc/systemd)/.*\n  permissions: .*\n  content:) \|\n(?:    .*\n|\n)+`)
)

func (s *stage) story() error {
	for _, act := range []func() error{s.declare, s.found, s.write, s.grow, s.replace, s.read} {
		if err := act(); err != nil {
			return err
		}
	}
	step("What muster did")
	return s.show("", "events", "demo")
}

func (s *stage) declare() error {
	step("Declare a cluster of 3")
	spec := fmt.Sprintf(specFormat, 3)
	fmt.Print(indent(spec))
	if err := s.show(spec, "apply", "-f", "-"); err != nil {
		return err
	}
	stub, err := s.call("", "user-data", "demo")
	match := stubURL.FindStringSubmatch(stub)
	if match == nil {
		return errors.Join(err, errors.New("the user_data names no URL"))
	}
	s.bootURL = match[1]
	fmt.Printf("Every instance, now and later, carries the same %d bytes of user_data.\n", len(stub))
	return nil
}

func (s *stage) found() error {
	step("Found it: three instances boot, and all three hear `new`")
	s.boot(3)
	return s.settle()
}

func (s *stage) settle(instances ...string) error {
	if _, err := s.call("", "wait", "demo", "--timeout", "2m", "--instances", strings.Join(instances, ",")); err != nil {
		return err
	}
	return s.show("", "status", "demo")
}

func (s *stage) write() error {
	step("Write a key")
	return s.onEtcd(s.machines[0], func(ctx context.Context, client *clientv3.Client) error {
		fmt.Printf("put %s = %q, through %s\n", key, value, s.machines[0].ID)
		_, err := client.Put(ctx, key, value)
		return err
	})
}

func (s *stage) grow() error {
	step("Grow to 5: both newcomers hear `existing`, and join one at a time as learners")
	if err := s.show(fmt.Sprintf(specFormat, 5), "apply", "-f", "-"); err != nil {
		return err
	}
	s.boot(2)
	if err := s.settle(); err != nil {
		return err
	}
	step("The cloud-config that i-5 was served, with its scripts and units folded")
	_, config, err := s.machines[4].Ask(s.ctx, "cloud-config", 0)
	fmt.Print(indent(constantFile.ReplaceAllString(config, "$1 ...\n")))
	return err
}

func (s *stage) replace() error {
	status, err := s.call("", "status", "demo", "-o", "json")
	var cluster api.Cluster
	if err := errors.Join(err, json.Unmarshal([]byte(status), &cluster)); err != nil {
		return err
	}
	victim := cluster.Members[max(slices.IndexFunc(cluster.Members, func(m api.ClusterMember) bool { return m.Leader }), 0)]
	step(fmt.Sprintf("Kill the leader, %s (%s), and boot a replacement at a new address", victim.Name, victim.InstanceID))
	for _, m := range s.machines {
		if m.ID == victim.InstanceID {
			m.PowerOff()
		}
	}
	s.boot(1)
	return s.settle("i-6")
}

func (s *stage) read() error {
	step("Read the key from the replacement")
	return s.onEtcd(s.machines[5], func(ctx context.Context, client *clientv3.Client) error {
		got, err := client.Get(ctx, key)
		if err != nil {
			return err
		}
		if len(got.Kvs) != 1 || string(got.Kvs[0].Value) != value {
			return fmt.Errorf("the key is lost: etcd holds %v", got.Kvs)
		}
		fmt.Printf("get %s = %q, through %s\n", key, got.Kvs[0].Value, s.machines[5].ID)
		return nil
	})
}

func (s *stage) onEtcd(m *machine.Machine, use func(context.Context, *clientv3.Client) error) error {
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{m.Seen().ClientURL}, Logger: zap.NewNop()})
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(s.ctx, 15*time.Second)
	defer cancel()
	return use(ctx, client)
}

func indent(text string) string {
	return "  | " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  | ") + "\n"
}
