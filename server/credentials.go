package server

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/steward"
)

// userPattern has no space, so no client can have the members' common name.
var userPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$`)

func managedOnly(s *spec.Spec) error {
	if s.TLS == spec.TLSManaged {
		return nil
	}
	return &fault{http.StatusConflict, "not_managed", "", fmt.Sprintf("cluster %s does not have `tls: managed`, so muster holds no CA for it", s.Name)}
}

// readAccess returns whom a certificate is for and for how long, and its limits if it is to have any.
func readAccess(params api.IssueCredentialsParams) (user string, access driver.Access, _ error) {
	user, usual := cmp.Or(params.User, "root"), "720h"
	if params.Access != "" {
		usual = "1h"
	}
	lifetime, err := time.ParseDuration(cmp.Or(params.Lifetime, usual))
	switch {
	case err != nil || lifetime < time.Minute:
		return "", access, badValue("lifetime", "must be at least 1m, with a unit, such as 24h")
	case !userPattern.MatchString(user):
		return "", access, badValue("user", "must be 1 to 64 letters, digits and . _ @ -")
	case params.Access == "" && (params.Prefix != "" || params.EnableAuth):
		return "", access, badValue("access", "is required with prefix or enable_auth")
	case params.Access != "" && (!params.Access.Valid() || params.User != ""):
		return "", access, badValue("access", "must be read or write, and given without user")
	case !holderPattern.MatchString(params.Prefix):
		return "", access, badValue("prefix", "must be at most 200 printable ASCII characters")
	}
	return user, driver.Access{Prefix: params.Prefix, Write: params.Access == api.AccessWrite, Lifetime: lifetime, EnableAuth: params.EnableAuth}, nil
}

func (h *handlers) IssueCredentials(w http.ResponseWriter, r *http.Request, name string, params api.IssueCredentialsParams) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		status, err := cluster.Status(r.Context(), roster.Whole)
		if err != nil {
			return err
		}
		s := status.Spec
		user, access, err := readAccess(params)
		if err = cmp.Or(err, managedOnly(s)); err != nil {
			return err
		}
		login, limits := driver.Login{User: user}, ""
		if params.Access != "" {
			if login, err = cluster.Grant(r.Context(), access); err != nil {
				return err
			}
			limits = fmt.Sprintf(", to %s the keys under %q", params.Access, params.Prefix)
		}
		signer, err := cluster.ClientSigner(r.Context())
		if err != nil {
			return err
		}
		authority, err := pki.ParseAuthority(signer)
		if err != nil {
			return err
		}
		pair, expires, err := authority.Issue(pki.Subject{CommonName: login.User}, time.Now(), access.Lifetime)
		if err != nil {
			return &fault{http.StatusConflict, "cannot_sign", "", err.Error()}
		}
		if err := cluster.Note(r.Context(), "credentials", fmt.Sprintf("a client certificate for %s was issued, valid until %s%s", login.User, expires.UTC().Format(time.RFC3339), limits)); err != nil {
			return err
		}
		bundle := api.Credentials{
			Kind: string(s.Kind), Ca: authority.PEM, Certificate: pair.Certificate, Key: pair.Key, Token: login.Token, Expires: stamp(expires), Endpoints: []string{},
		}
		for _, healthy := range []bool{true, false} {
			for _, m := range status.Members {
				if m.Healthy == healthy {
					bundle.Endpoints = append(bundle.Endpoints, s.ClientURL(m.Address))
				}
			}
		}
		writeJSON(w, http.StatusCreated, "application/json", bundle)
		return nil
	})
}

func (h *handlers) ExportAuthority(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		s := cluster.Spec()
		err := managedOnly(s)
		if err == nil {
			err = cluster.Note(r.Context(), "ca-exported", "the cluster's CA was exported, with its key")
		}
		return respond(w, http.StatusOK, api.Authority{Ca: s.Certificates.CA, CaKey: s.Certificates.CAKey}, err)
	})
}

func (h *handlers) RotateBootToken(w http.ResponseWriter, r *http.Request, name string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		wanted, err := readJSON[api.BootTokenRequest](w, r)
		if err != nil {
			return err
		}
		var token string
		if wanted.BootToken != nil {
			if token = *wanted.BootToken; spec.CheckBootToken(token) != nil {
				return badValue("boot_token", spec.CheckBootToken(token).Error())
			}
		}
		if err := cluster.RotateBootToken(r.Context(), token); err != nil {
			return err
		}
		return h.writeStatus(w, r, cluster, api.GetClusterParams{})
	})
}

func (h *handlers) RevokeBootToken(w http.ResponseWriter, r *http.Request, name, id string, params api.RevokeBootTokenParams) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		return noContent(w, cluster.RevokeBootToken(r.Context(), id, params.Force))
	})
}

func (h *handlers) ApproveInstance(w http.ResponseWriter, r *http.Request, name, instance string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		approved, err := cluster.Approve(r.Context(), instance)
		return respond(w, http.StatusOK, waiterView(approved), err)
	})
}
