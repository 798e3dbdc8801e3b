package depot

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// A bucket is a Depot in an S3 bucket.
type bucket struct {
	client       *minio.Client
	name, prefix string
}

// openBucket opens BUCKET/PREFIX. It finds the endpoint, the region and the credentials where AWS's own tools do.
func openBucket(ctx context.Context, place string) (Depot, error) {
	var b bucket
	b.name, b.prefix, _ = strings.Cut(place, "/")
	if b.name == "" {
		return nil, errors.New("it names no bucket; write it as s3://BUCKET/PREFIX")
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Host == "" {
		return nil, errors.New("AWS_ENDPOINT_URL is not an address; write it as https://HOST:PORT")
	}
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if strings.HasSuffix(endpoint.Hostname(), ".amazonaws.com") { // an instance role works only on AWS itself
		providers = append(providers, &credentials.IAM{})
	}
	b.client, err = minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.NewChainCredentials(providers), Secure: endpoint.Scheme != "http",
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")), MaxRetries: 4,
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	// Test access by reading an object, which needs no permission outside the prefix.
	if _, err := b.Get(ctx, "probe"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf(
			"the bucket %s at %s cannot be read: %w; check that it exists, and AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
			b.name,
			endpoint.Host,
			err,
		)
	}
	return b, nil
}

func (b bucket) Put(ctx context.Context, key string, data []byte) error {
	if err := checkKey(key); err != nil {
		return err
	}
	_, err := b.client.PutObject(ctx, b.name, path.Join(b.prefix, key), bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{})
	return err
}

func (b bucket) Get(ctx context.Context, key string) ([]byte, error) {
	if err := checkKey(key); err != nil {
		return nil, err
	}
	data, err := b.read(ctx, key)
	code := minio.ToErrorResponse(err).Code
	// S3 answers 403 for a missing object unless the policy has s3:ListBucket. It also answers 403 for expired credentials,
	// which must not make a claim look absent. Reading the landmark tells the two cases apart.
	if code == minio.NoSuchKey || code == minio.AccessDenied && b.mayRead(ctx) {
		return nil, fmt.Errorf("%s: %w", key, fs.ErrNotExist)
	}
	return data, err
}

func (b bucket) read(ctx context.Context, key string) ([]byte, error) {
	object, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, path.Join(b.prefix, key), minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	defer object.Close()
	return io.ReadAll(object)
}

// landmark is the key of an empty object that is never deleted. If it can be read, the credentials are still good.
const landmark = "landmark"

// mayRead reports whether an object that exists can be read now. It writes the landmark if there is none.
func (b bucket) mayRead(ctx context.Context) bool {
	_, err := b.read(ctx, landmark)
	if minio.ToErrorResponse(err).Code == minio.AccessDenied && b.Put(ctx, landmark, nil) == nil {
		_, err = b.read(ctx, landmark)
	}
	return err == nil
}

func (b bucket) Delete(ctx context.Context, key string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	return b.client.RemoveObject(ctx, b.name, path.Join(b.prefix, key), minio.RemoveObjectOptions{})
}

func (b bucket) Secrets() map[string]string {
	keys, _ := b.client.GetCreds() // openBucket has already used the credentials
	return map[string]string{"KEEPCUT_FLEET_STORE_KEY": keys.SecretAccessKey, "KEEPCUT_FLEET_STORE_TOKEN": keys.SessionToken}
}
