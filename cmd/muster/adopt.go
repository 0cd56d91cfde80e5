package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

func adoptCommand() *cobra.Command {
	var (
		draft   adoption
		timeout time.Duration
	)
	command := clientCommand("adopt NAME --kind KIND --endpoint ADDRESS", "Declare a cluster that already runs, and print its spec", func(s *session, args []string) error {
		draft.name = args[0]
		return s.adopt(&draft, timeout)
	})
	command.Long = command.Short + ". Nothing in the cluster changes.\n\n  muster adopt prod --kind etcd --endpoint 10.0.0.5 > prod.yaml"
	flags := command.Flags()
	flags.StringVar(&draft.kind, "kind", "", "etcd or consul")
	flags.StringSliceVar(&draft.endpoints, "endpoint", nil, "a member's address or DNS name, with its client port if that is not the usual one")
	flags.StringSliceVar(&draft.networks, "networks", nil, "the spec's networks; muster dials nothing outside them")
	flags.Uint16Var(&draft.peerPort, "peer-port", 0, "the peer port of future members, if not the usual one")
	flags.Uint16Var(&draft.gossipPort, "gossip-port", 0, "Consul's LAN gossip port, if not the usual one")
	flags.StringVar(&draft.datacenter, "datacenter", "", "Consul's datacenter, if not dc1")
	flags.StringVar(&draft.tokenFile, "acl-token-file", "", "a file with a management token, where Consul has ACLs on")
	flags.StringVar(&draft.ca, "cacert", "", "the cluster's CA, if it speaks TLS")
	flags.StringVar(&draft.cert, "cert", "", "a client certificate for muster to call the members with")
	flags.StringVar(&draft.key, "key", "", "the key of --cert")
	flags.StringVar(&draft.passwordFile, "password-file", "", "a file with root's password, where etcd has user auth on")
	flags.DurationVar(&timeout, "timeout", 30*time.Second, "how long to look for the cluster")
	command.MarkFlagsMutuallyExclusive("password-file", "acl-token-file")
	command.MarkFlagsRequiredTogether("cacert", "cert", "key")
	must(errors.Join(command.MarkFlagRequired("kind"), command.MarkFlagRequired("endpoint")))
	return command
}

func (s *session) adopt(draft *adoption, timeout time.Duration) error {
	if _, err := s.cluster(draft.name); err == nil {
		return fmt.Errorf("cluster %s is declared already; put `adopt` in its spec, or delete it first", draft.name)
	} else if !api.HasCode(err, "cluster_not_found") {
		return err
	}
	if _, err := s.applyAdoption(draft); err != nil {
		return err
	}
	var cluster api.Cluster
	err := s.persist(timeout, func(hold int) (err error) {
		cluster, err = api.Decode[api.Cluster](s.GetReady(s.ctx, draft.name, &api.GetReadyParams{Need: api.NeedQuorum, Wait: hold}))
		return err
	})
	if err != nil {
		// Taking the declaration back lets the command be run again with other flags.
		_, undone := api.Read(s.DeleteCluster(context.WithoutCancel(s.ctx), draft.name, &api.DeleteClusterParams{Force: true}))
		return errors.Join(err, undone)
	}
	var inForce struct {
		BootToken string `json:"boot_token"`
	}
	if err := json.Unmarshal(cluster.Spec, &inForce); err != nil {
		return err
	}
	draft.size, draft.bootToken = len(cluster.Members), inForce.BootToken
	if cluster, err = s.applyAdoption(draft); err != nil {
		return err
	}
	s.warn(cluster.Warnings)
	fmt.Fprint(s.err, clusterText(cluster))
	text, err := draft.text()
	if err != nil {
		return err
	}
	return printResult(s, cluster, text)
}

func (s *session) applyAdoption(draft *adoption) (api.Cluster, error) {
	body, err := draft.body()
	if err != nil {
		return api.Cluster{}, usageError{err}
	}
	return api.Decode[api.Cluster](s.ApplyClusterWithBody(s.ctx, draft.name, &api.ApplyClusterParams{}, "application/json", bytes.NewReader(body)))
}
