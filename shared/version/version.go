// Package version names the release that a binary was built from.
package version

// Version is replaced at link time by the Makefile.
var Version = "dev"
