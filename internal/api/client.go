package api

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
)

// requestTimeout outlasts the longest that the service holds a request.
const requestTimeout = 75 * time.Second

// ErrMaySpeakTLS is part of the error for the answer that a TLS port gives to plain HTTP. Asking again would not help.
var ErrMaySpeakTLS = errors.New("if the service speaks TLS, make --url or MUSTER_URL begin with https://")

// ParseURL reads the service's URL as people give it, perhaps without its scheme. It returns nil for anything else.
func ParseURL(address string) *url.URL {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	service, err := url.Parse(address)
	if err != nil || service.Host == "" || (service.Scheme != "http" && service.Scheme != "https") {
		return nil
	}
	return service
}

// Connect returns a client for the service. ca, unless it is empty, holds in PEM the only authorities to trust.
func Connect(service *url.URL, token, ca string) (*Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if ca != "" {
		transport.TLSClientConfig = &tls.Config{RootCAs: pki.Pool(ca)}
	}
	return NewClient(service.String(),
		WithHTTPClient(&http.Client{Timeout: requestTimeout, Transport: transport}),
		WithRequestEditorFn(func(_ context.Context, request *http.Request) error {
			request.Header.Set("Authorization", "Bearer "+token)
			return nil
		}))
}

// Read returns the body of a good answer. The error for any other is a *Problem if the service was reached,
// and holds a *url.Error if it may be reached by asking again.
func Read(response *http.Response, err error) ([]byte, error) {
	if untrusted, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return nil, fmt.Errorf("the service's certificate is not trusted; give its CA with --ca-file or MUSTER_CA_FILE: %w", untrusted)
	}
	if failed, is := errors.AsType[*url.Error](err); is && !errors.Is(err, context.Canceled) {
		return nil, fmt.Errorf("cannot reach the service; is `muster serve` running, and is MUSTER_URL right? %w", failed)
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, &url.Error{Op: "reading", URL: response.Request.URL.Redacted(), Err: err}
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return body, nil
	}
	problem := &Problem{}
	if json.Unmarshal(body, problem) != nil || problem.Code == "" {
		return nil, notFromMuster(response)
	}
	if problem.Status == http.StatusUnauthorized {
		problem.Detail = "the API token is missing or wrong; set MUSTER_TOKEN"
	}
	return nil, problem
}

// notFromMuster is the error for an answer that muster's API would not give.
func notFromMuster(response *http.Response) error {
	asked, err := response.Request.URL, fmt.Errorf("the answer %q did not come from muster", response.Status)
	if asked.Scheme == "http" && response.StatusCode == http.StatusBadRequest {
		return fmt.Errorf("%w; %w", err, ErrMaySpeakTLS)
	}
	return &url.Error{Op: "asking", URL: asked.Redacted(), Err: err}
}

// Decode is Read for an answer in JSON.
func Decode[T any](response *http.Response, err error) (value T, _ error) {
	body, err := Read(response, err)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(body, &value); err != nil {
		return value, fmt.Errorf("the answer from %s is not muster's: %w", response.Request.URL.Redacted(), err)
	}
	return value, nil
}
