// Command tusd is the benchmark's yardstick: tusd's own handler, S3 store and
// memory locker, set up as tusd's command sets them up.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/tus/tusd/v2/pkg/handler"
	"github.com/tus/tusd/v2/pkg/memorylocker"
	"github.com/tus/tusd/v2/pkg/s3store"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:1080", "address to listen on")
	endpoint := flag.String("endpoint", "", "S3 endpoint")
	bucket := flag.String("bucket", "", "S3 bucket")
	tuned := flag.Bool("tuned", false, "8 MiB parts and no content hashes")
	flag.Parse()

	sdk, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	store := s3store.New(*bucket, s3.NewFromConfig(sdk, func(o *s3.Options) { o.BaseEndpoint, o.UsePathStyle = endpoint, true }))
	store.ObjectPrefix = "tusd/"
	if *tuned {
		store.PreferredPartSize, store.DisableContentHashes = 8<<20, true
	}
	composer := handler.NewStoreComposer()
	store.UseIn(composer)
	memorylocker.New().UseIn(composer)
	uploads, err := handler.NewHandler(handler.Config{BasePath: "/files/", StoreComposer: composer})
	if err != nil {
		log.Fatal(err)
	}
	server := http.Server{Addr: *listen, Handler: http.StripPrefix("/files/", uploads), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}
