// Package api holds the types, the server interface and the client of openapi.yaml, which `make generate` writes,
// and how the CLI and the Terraform provider connect and read answers.
package api
