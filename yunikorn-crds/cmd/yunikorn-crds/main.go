// Command yunikorn-crds turns an Application into a YuniKorn gang and reports on it.
package main

import (
	"quintet.dev/shared/operator"
	"quintet.dev/yunikorn-crds/internal/app"
)

func main() {
	operator.Main(app.DefaultConfig().Definition())
}
