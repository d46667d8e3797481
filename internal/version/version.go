// Package version names this build.
package version

// Version is set at link time by the Makefile.
var Version = "dev"
