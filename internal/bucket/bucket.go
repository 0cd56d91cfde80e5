// Package bucket keeps files under one prefix of an S3-compatible bucket.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// listTimeout keeps a bucket that is away from holding up a command which only looks.
const listTimeout = 15 * time.Second

// Bucket is safe for concurrent use.
type Bucket struct {
	client       *minio.Client
	name, prefix string
}

// Object is a file in a folder of the bucket.
type Object struct {
	Name string
	Size int64
}

// Open makes no call. Its credentials are those that the AWS CLI would find: the environment's, the shared file's, or the machine's role.
func Open(address string) (*Bucket, error) {
	given, err := url.Parse(address)
	if err != nil || given.Scheme != "s3" || given.Host == "" || given.User != nil {
		return nil, errors.New("must be s3://BUCKET/PREFIX, with ?endpoint=https://HOST:PORT for a server that is not AWS's; the keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	options := given.Query()
	for name := range options {
		if name != "endpoint" && name != "region" {
			return nil, fmt.Errorf("has the option %q, and there are only endpoint and region", name)
		}
	}
	endpoint, err := url.Parse(cmp.Or(options.Get("endpoint"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Host == "" || (endpoint.Scheme != "http" && endpoint.Scheme != "https") {
		return nil, errors.New("its endpoint must be http:// or https://, and a host")
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Secure: endpoint.Scheme == "https", Region: options.Get("region"), MaxRetries: 2,
		Creds: credentials.NewChainCredentials([]credentials.Provider{new(credentials.EnvAWS), new(credentials.FileAWSCredentials), new(credentials.IAM)}),
	})
	return &Bucket{client, given.Host, strings.Trim(given.Path, "/")}, err
}

// Put stores a file whole or not at all.
func (b *Bucket) Put(ctx context.Context, name string, content io.Reader, size int64) error {
	_, err := b.client.PutObject(ctx, b.name, path.Join(b.prefix, name), content, size, minio.PutObjectOptions{SendContentMd5: true})
	return err
}

// Get returns fs.ErrNotExist if there is no such file.
func (b *Bucket) Get(ctx context.Context, name string, to io.Writer) error {
	object, err := b.client.GetObject(ctx, b.name, path.Join(b.prefix, name), minio.GetObjectOptions{})
	if err != nil {
		return err
	}
	defer object.Close()
	if _, err = io.Copy(to, object); minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		return fs.ErrNotExist
	}
	return err
}

// List returns a folder's files in order of name.
func (b *Bucket) List(ctx context.Context, folder string) (objects []Object, _ error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	for one := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: path.Join(b.prefix, folder) + "/"}) {
		if one.Err != nil {
			return nil, one.Err
		}
		objects = append(objects, Object{path.Base(one.Key), one.Size})
	}
	return objects, ctx.Err()
}

// Remove succeeds if there is no such file.
func (b *Bucket) Remove(ctx context.Context, name string) error {
	return b.client.RemoveObject(ctx, b.name, path.Join(b.prefix, name), minio.RemoveObjectOptions{})
}
