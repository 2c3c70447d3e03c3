package doctor

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/sluis-gateway/sluis/gateway/probe"
	"github.com/sluis-gateway/sluis/registry/bucket"
)

// leftoverAge is when the objects of a run that was killed are no longer in use.
const leftoverAge = time.Hour

var errOtherBytes = errors.New("it gave back other bytes than were written")

// rights are the IAM actions that operations need.
var rights = map[string]string{
	"ListObjectsV2":           "s3:ListBucket",
	"ListMultipartUploads":    "s3:ListBucketMultipartUploads",
	"GetObject":               "s3:GetObject",
	"HeadObject":              "s3:GetObject",
	"PutObject":               "s3:PutObject",
	"CreateMultipartUpload":   "s3:PutObject",
	"UploadPart":              "s3:PutObject",
	"UploadPartCopy":          "s3:GetObject and s3:PutObject",
	"CompleteMultipartUpload": "s3:PutObject",
	"ListParts":               "s3:ListMultipartUploadParts",
	"AbortMultipartUpload":    "s3:AbortMultipartUpload",
	"DeleteObject":            "s3:DeleteObject",
}

func (e *examination) key(name string) string { return probe.KeyRoot + e.id + "/" + name }

// bucket makes every call that Sluis makes, and tells whether objects can be written and read.
func (e *examination) bucket(ctx context.Context) (usable bool) {
	e.subject = "bucket"
	if err := bucket.Ping(ctx, e.Bucket); !e.step("list objects", err) && !denied(err) {
		return false
	}
	data := make([]byte, bucket.MinPartSize+2) // the least that S3 copies a part from
	rand.Read(data)
	source := e.key("object")
	if !e.step("write an object", e.Bucket.Put(ctx, source, bucket.Bytes(data))) {
		return false
	}
	usable = e.step("read it back", e.compare(ctx, source, data))
	if usable {
		e.missingKey(ctx)
	}
	e.checksum(ctx)
	e.multipart(ctx, source, data, usable)
	e.step("delete an object", e.Bucket.Delete(ctx, source))
	if store, ok := e.Bucket.(*bucket.S3); ok {
		e.provider(ctx, store)
		e.signedURLs(ctx, store)
	}
	return usable
}

// step reports how a call went, and tells whether it worked.
func (e *examination) step(what string, err error) bool {
	if err != nil {
		e.fail(what+": "+err.Error(), e.bucketAdvice(err))
	} else {
		e.ok(what)
	}
	return err == nil
}

func (e *examination) compare(ctx context.Context, key string, want []byte) error {
	got, err := e.read(ctx, key)
	if err == nil && !bytes.Equal(got, want) {
		return errOtherBytes
	}
	return err
}

func (e *examination) read(ctx context.Context, key string) ([]byte, error) {
	object, err := e.Bucket.Stat(ctx, key)
	if err != nil {
		return nil, err
	}
	r, err := e.Bucket.Get(ctx, key, 0, object.Size)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func (e *examination) missingKey(ctx context.Context) {
	const what = "tell that an object is missing"
	switch _, err := e.Bucket.Stat(ctx, e.key("missing")); {
	case errors.Is(err, bucket.ErrNotFound):
		e.ok(what)
	case denied(err):
		e.fail(what+": it answers 403, not 404", "Grant s3:ListBucket on the bucket, without a condition on the prefix.")
	case err == nil:
		e.fail(what+": it describes one that was never written", "Check that SLUIS_S3_ENDPOINT is an S3 server.")
	default:
		e.step(what, err)
	}
}

func (e *examination) checksum(ctx context.Context) {
	damaged := bucket.Bytes([]byte("damaged on the way"))
	damaged.CRC32++
	const what = "refuse bytes that do not match their checksum"
	switch err := e.Bucket.Put(ctx, e.key("damaged"), damaged); {
	case errors.Is(err, bucket.ErrChecksum):
		e.ok(what)
	case err == nil:
		e.warn("it does not check the bytes that it receives", "Reach it over https, and run `sluis verify` regularly.")
	default:
		e.step(what, err)
	}
}

func (e *examination) multipart(ctx context.Context, source string, data []byte, readable bool) {
	upload, err := e.Bucket.CreateUpload(ctx, e.key("joined"))
	if !e.step("begin a multipart upload", err) {
		return
	}
	completed := false
	defer func() {
		if completed { // then the abort needs another upload
			upload, err = e.Bucket.CreateUpload(ctx, e.key("aborted"))
		}
		if !completed || err == nil {
			err = e.Bucket.Abort(context.WithoutCancel(ctx), upload)
		}
		e.step("abort an upload", err)
	}()

	head, tail := data[1:1+bucket.MinPartSize], data[1+bucket.MinPartSize:]
	last, err := e.Bucket.PutPart(ctx, upload, 2, bucket.Bytes(tail))
	if !e.step("write a part", err) {
		return
	}
	first, err := e.Bucket.CopyPart(ctx, upload, 1, source, 1, bucket.MinPartSize)
	if errors.Is(err, bucket.ErrUnsupported) {
		e.ok("it does not copy parts, so Sluis joins parallel uploads itself")
	} else {
		e.step("copy a part", err)
	}
	if err != nil {
		if first, err = e.Bucket.PutPart(ctx, upload, 1, bucket.Bytes(head)); !e.step("write a large part", err) {
			return
		}
	}
	_, err = e.Bucket.ListParts(ctx, upload)
	e.step("list parts", err)
	_, err = e.Bucket.ListUploads(ctx, upload.Key)
	e.step("list unfinished uploads", err)

	err = e.Bucket.Complete(ctx, upload, []bucket.Part{first, last})
	if completed = err == nil; completed && readable {
		err = e.compare(ctx, upload.Key, data[1:])
	}
	e.step("complete the upload", err)
}

// cleanUp removes all that this run wrote, also when it was interrupted, and what killed runs left.
func (e *examination) cleanUp(ctx context.Context, written bool) {
	e.subject = "bucket"
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	var keys []string
	for _, name := range []string{"object", "damaged", "joined", "signed"} { // listing may be denied
		keys = append(keys, e.key(name))
	}
	for object, err := range e.Bucket.List(ctx, probe.KeyRoot, "") {
		if err == nil && (strings.HasPrefix(object.Key, e.key("")) || time.Since(object.Modified) > leftoverAge) {
			keys = append(keys, object.Key)
		}
	}
	if err := e.Bucket.Delete(ctx, keys...); err != nil && written {
		e.warn("test objects are left under "+probe.KeyRoot, "A later run removes them once they are an hour old.")
	}
}

func denied(err error) bool {
	refusal, ok := errors.AsType[*bucket.Error](err)
	// The answer to a HEAD has no code of its own.
	return ok && refusal.Status == http.StatusForbidden && (refusal.Code == "AccessDenied" || refusal.Code == "Forbidden")
}

func (e *examination) bucketAdvice(err error) string {
	refusal, ok := errors.AsType[*bucket.Error](err)
	switch {
	case e.Config.StorageDir != "":
		return "Check that SLUIS_STORAGE_DIR is mounted, has room, and is writable for the user that Sluis runs as."
	case !ok:
		return "Do not trust this store with documents until that is explained. Look for a cache or proxy before it."
	case denied(err):
		return "Grant " + rights[refusal.Operation] + " to these credentials."
	case refusal.Status == 0:
		return "Check SLUIS_S3_ENDPOINT, that AWS credentials are set, and that this machine can reach the store. A private CA goes in AWS_CA_BUNDLE."
	}
	switch refusal.Code {
	case "NoSuchBucket":
		return "Create the bucket, or correct SLUIS_S3_BUCKET."
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken":
		return "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that no proxy before the store changes the Host header."
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException":
		return "Set AWS_REGION to the bucket's region."
	case "RequestTimeTooSkewed":
		return "Synchronise the clocks of this machine and the store with NTP."
	}
	switch {
	case refusal.Status == http.StatusRequestEntityTooLarge:
		return "Lift the limit on request bodies in the proxy before the store."
	case e.Config.S3Checksums && (refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusNotImplemented):
		return "The store may not know checksum headers: try SLUIS_S3_CHECKSUMS=false."
	}
	return "Sluis needs " + refusal.Operation + ". Check that SLUIS_S3_ENDPOINT is an S3 server, and see its log."
}
