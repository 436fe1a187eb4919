// Command standin serves the stand-in for YuniKorn's REST API in the lab.
package main

import (
	"log"
	"net/http"
	"time"

	"quintet.dev/yunikorn-crds/internal/yunikorn/yunikorntest"
)

func main() {
	server := &http.Server{Addr: ":9080", Handler: yunikorntest.New(), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}
