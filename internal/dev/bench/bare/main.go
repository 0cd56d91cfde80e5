// Command bare is the baseline of the benchmarks: net/http and bbolt, with nothing on top.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"

	"go.etcd.io/bbolt"
)

func main() {
	listen := flag.String("listen", "", "the address to listen on")
	file := flag.String("file", "", "what to serve")
	database := flag.String("db", "", "where /write writes")
	flag.Parse()
	body, err := os.ReadFile(*file)
	if err != nil {
		log.Fatal(err)
	}
	db, err := bbolt.Open(*database, 0o600, nil)
	if err != nil {
		log.Fatal(err)
	}
	length := strconv.Itoa(len(body))
	serve := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Content-Length", length)
		_, _ = w.Write(body)
	}
	var held atomic.Int64
	http.HandleFunc("/", serve)
	http.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		serve(w, r)
	})
	http.HandleFunc("GET /write", func(w http.ResponseWriter, r *http.Request) {
		err := db.Batch(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists([]byte("boots"))
			if err != nil {
				return err
			}
			return bucket.Put([]byte(r.URL.RawQuery), []byte(r.RemoteAddr))
		})
		if err != nil {
			log.Fatal(err)
		}
		serve(w, r)
	})
	http.HandleFunc("GET /hold", func(_ http.ResponseWriter, r *http.Request) {
		held.Add(1)
		<-r.Context().Done()
	})
	http.HandleFunc("GET /held", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, held.Load()) })
	log.Fatal(http.ListenAndServe(*listen, nil))
}
